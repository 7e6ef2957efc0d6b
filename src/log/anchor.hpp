#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/uuid.hpp"
#include "log/record.hpp"
#include "medium/medium.hpp"

namespace perdure::log {

/// Numbers of batches and of segments are below this.
inline constexpr std::uint64_t count_limit = std::uint64_t{1} << 48;

/// For the log's owner. It changes atomically with the log's start.
using OwnerFields = std::array<std::uint64_t, 8>;

/// Says where the log starts, which files it has, and how much of it is known to be durable.
struct Anchor {
  Position start;
  std::uint64_t last_segment = 0;
  std::uint64_t durable_batch = 0;
  /// Records past `durable_batch` count only if they have this generation. A writer takes a new one
  /// before it appends, so what an earlier crash left behind the log's end never replays.
  std::uint64_t generation = 0;
  /// 1 if nothing follows `durable_batch`.
  std::uint64_t is_sealed = 0;
  OwnerFields owner_fields{};

  bool operator==(const Anchor&) const = default;
};

/// Holds the anchor twice. The copies are written one after the other, so one of them is always whole,
/// and the second is never newer.
class AnchorFile {
 public:
  static constexpr std::string_view name = "log.anchor";

  struct Reading {
    Anchor anchor;
    /// The second copy, if it is whole. Unlike the first, it is durable even while a writer is at work.
    Anchor settled;
    bool copies_agree = false;
    /// What is wrong with the copy that was not used, if anything. One that a crash left unfinished is not
    /// wrong.
    std::string spare_damage;
  };

  /// A writer of an anchor that exists must give its medium's `tear_bytes`.
  AnchorFile(std::unique_ptr<File> file, const Uuid& owner, Access access,
             std::uint64_t tear_bytes = sector_bytes);

  /// The owner that the file names, or nothing if neither copy is whole.
  static std::optional<Uuid> owner_of(const File& file);

  [[nodiscard]] Reading read() const;
  /// Durable on return.
  void write(const Anchor& anchor);

 private:
  [[nodiscard]] Reading read_once() const;
  [[nodiscard]] Anchor read_copy(std::uint64_t offset) const;
  void write_copy(const Anchor& anchor, std::uint64_t offset);
  void mend();

  std::unique_ptr<File> file_;
  Uuid owner_;
  Access access_;
  bool can_tear_;
  bool may_have_torn_copy_;
};

}  // namespace perdure::log
