#pragma once

// The first sector of every stored file. docs/format.md gives its layout.

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "base/bytes.hpp"
#include "base/uuid.hpp"
#include "medium/medium.hpp"

namespace perdure {

inline constexpr std::uint32_t format_version = 1;

/// A required feature: log records start on lines. Who looked for them on sectors would drop most.
inline constexpr std::uint32_t line_records_feature = 1;

using Magic = std::array<char, 8>;

/// Later formats keep this envelope, so that this release can tell them from damage.
struct FileHeader {
  Magic magic{};
  std::uint32_t version = format_version;
  std::uint32_t ignorable_features = 0;
  std::uint32_t readonly_features = 0;  ///< Who does not know one of these may only read.
  std::uint32_t required_features = 0;  ///< Who does not know one of these may not open the file.
  Uuid owner;
  std::array<std::byte, sector_bytes - 48> body{};
  std::uint64_t checksum = 0;

  template <class Body>
  [[nodiscard]] Body body_as() const {
    static_assert(sizeof(Body) <= sizeof body);
    return load_unaligned<Body>(body.data());
  }
};
static_assert(sizeof(FileHeader) == sector_bytes);

FileHeader make_file_header(const Magic& magic, const Uuid& owner, Bytes body,
                            std::uint32_t required_features);
void write_file_header(File& file, const Magic& magic, const Uuid& owner, Bytes body = {},
                       std::uint64_t offset = 0, std::uint32_t required_features = 0);

/// Throws unless the header is whole, is of the kind `magic`, belongs to `owner` if one is given, and
/// has a format that this release may use with `access`.
FileHeader read_file_header(const File& file, const Magic& magic, const std::optional<Uuid>& owner,
                            Access access, std::uint64_t offset = 0);

/// Opens a file that must exist: its absence is damage.
std::unique_ptr<File> open_required(Medium& medium, std::string_view name, Access access);

/// Throws if the file is shorter than it is known to have been.
void require_size(const File& file, std::uint64_t size_bytes);

}  // namespace perdure
