#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "stream/stored/stored_array.hpp"

namespace perdure::stream {

/// The versions in one segment, as far as they have been asked for. It reads their indexes, and no data.
class Chain {
 public:
  Chain(std::shared_ptr<File> file, const std::optional<Uuid>& owner);

  [[nodiscard]] const SegmentHeader& header() const { return header_; }
  [[nodiscard]] const std::string& path() const { return file_->path(); }
  /// The newest that has been read.
  [[nodiscard]] std::int64_t last_version() const {
    return header_.first_version + static_cast<std::int64_t>(versions_.size()) - 1;
  }

  /// Reads on through `version`, which was committed. False if the file ends first. Throws for damage.
  bool try_reach(std::int64_t version);
  void reach(std::int64_t version);

  // For a version that has been reached.

  /// Where the next one starts.
  [[nodiscard]] std::uint64_t end_of(std::int64_t version) const { return at(version).end; }
  [[nodiscard]] Origin origin_of(std::int64_t version) const { return at(version).origin; }
  [[nodiscard]] std::optional<StoredArray> find(std::string_view name, std::int64_t version) const;
  [[nodiscard]] StoredVersion all_of(std::int64_t version) const;
  /// Checks the blocks that this version wrote.
  void check(std::int64_t version, detail::FunctionRef<void(std::uint64_t size_bytes)> on_checked) const;
  void check(std::int64_t version) const {
    check(version, [](std::uint64_t /*size_bytes*/) {});
  }

 private:
  struct Version {
    VersionInfo info;
    Origin origin;
    std::uint64_t end = 0;
  };

  [[nodiscard]] const Version& at(std::int64_t version) const {
    return versions_.at(static_cast<std::size_t>(version - header_.first_version));
  }
  bool read_next();
  std::optional<log::RecordHeader> read_record(std::uint64_t offset, std::uint32_t part,
                                               std::vector<std::byte>& payloads) const;

  std::shared_ptr<File> file_;
  SegmentHeader header_;
  std::vector<Version> versions_;
  std::map<std::string, std::vector<std::shared_ptr<const Layer>>, std::less<>> histories_;
};

}  // namespace perdure::stream
