#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "log/reader.hpp"
#include "support/temp_dir.hpp"

namespace perdure::fuzz {

struct StoredRecord {
  std::uint64_t segment = 0;
  std::uint64_t offset = 0;
  log::RecordHeader header;
  std::vector<std::byte> payload;
};

/// A scratch copy of the relocatable heap of tests/format: an image, and an unsealed log of two segments.
class SampleHeap {
 public:
  /// The process's one copy, with all earlier changes undone.
  static SampleHeap& fresh();

  // The heap before any change.
  [[nodiscard]] const std::filesystem::path& path() const { return folder_.path(); }
  [[nodiscard]] const Uuid& owner() const { return owner_; }
  [[nodiscard]] const log::Anchor& anchor() const { return anchor_; }
  [[nodiscard]] const std::vector<std::string>& file_names() const { return file_names_; }
  [[nodiscard]] Bytes original(const std::string& name) const { return originals_.at(name); }
  [[nodiscard]] const std::vector<StoredRecord>& records() const { return records_; }
  /// A record with no payload yet, which would be the next batch.
  [[nodiscard]] StoredRecord next_record() const;

  /// For reading. Changes go through the calls below.
  [[nodiscard]] Medium& medium() const { return *medium_; }
  [[nodiscard]] std::unique_ptr<File> edit(const std::string& name);
  void remove(const std::string& name);
  /// Writes a record with checksums that suit its place, whatever its other fields say.
  void write_record(StoredRecord record);

 private:
  SampleHeap();

  testing::TempDir folder_;
  std::unique_ptr<Medium> medium_;
  std::vector<std::string> file_names_;
  std::map<std::string, std::vector<std::byte>> originals_;
  std::set<std::string> changed_;
  Uuid owner_;
  log::Anchor anchor_;
  std::vector<StoredRecord> records_;
};

}  // namespace perdure::fuzz
