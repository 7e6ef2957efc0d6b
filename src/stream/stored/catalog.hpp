#pragma once

#include <deque>
#include <map>
#include <memory>
#include <optional>

#include "stream/stored/chain.hpp"

namespace perdure::stream {

/// Which versions a rank's directory holds, and where. It changes no file, and takes no lock.
class Catalog {
 public:
  /// Null if the directory holds no store, or only the start of one's creation.
  static std::unique_ptr<Catalog> open(Medium& medium, int rank, Access access);

  Catalog(Medium& medium, const Uuid& owner, std::optional<Head> salvaged, Access access);

  /// Reads the anchor again, and the newest version's index.
  void refresh();

  /// Whether a writer has started since, and so may have removed files that were needed then.
  [[nodiscard]] bool has_new_writer() const;

  /// As the anchor has it, less the versions that the files were cut short of.
  [[nodiscard]] const Head& head() const { return head_; }
  [[nodiscard]] std::int64_t cut_off() const { return cut_off_; }
  /// What is wrong with the anchor, though it could be read or worked out. Else empty.
  [[nodiscard]] const std::string& anchor_damage() const { return anchor_damage_; }

  /// The chain of a committed version, read that far. Its segment is `least_segment` or later.
  std::shared_ptr<Chain> chain_of(std::int64_t version, std::uint64_t least_segment);
  /// The first version of each segment from `least_segment` on whose header can be read, by number.
  const std::map<std::uint64_t, std::int64_t>& starts(std::uint64_t least_segment);

 private:
  [[nodiscard]] Head head_in(const log::AnchorFile::Reading& reading) const;
  std::shared_ptr<Chain> chain_in(std::uint64_t segment);
  void drop_what_is_cut_off();

  Medium& medium_;
  Uuid owner_;
  std::optional<Head> salvaged_;
  Access access_;
  std::unique_ptr<File> anchor_file_;
  log::AnchorFile anchor_;
  Head head_;
  std::int64_t cut_off_ = 0;
  std::string anchor_damage_;
  std::map<std::uint64_t, std::int64_t> starts_;
  std::deque<std::shared_ptr<Chain>> recent_;
};

}  // namespace perdure::stream
