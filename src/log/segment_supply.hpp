#pragma once

// Making a file that is ready for appends takes longer, on persistent memory, than filling it. So there the
// next one is made on another thread, and those that a trim has dropped are used again. A record's checksum
// depends on its segment's number, so what such a file still holds never counts.
//
// Threads: any one at a time may call `retire`. The rest is the appending thread's.

#include <cstdint>
#include <exception>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "medium/medium.hpp"

namespace perdure::log {

/// Whether anyone outside the writer may still be reading segments that were trimmed.
enum class Trimmed { may_be_read, unread };

/// Makes and removes the files of segments. None of those that it holds is named by the anchor.
class SegmentSupply {
 public:
  /// A file that has its length and a durable name, but no valid header.
  struct Blank {
    std::uint64_t number = 0;
    std::uint64_t size_bytes = 0;
    /// To append through. Its `path` may be an earlier name.
    std::shared_ptr<File> file;
    /// The same file under its present name, which messages give.
    std::shared_ptr<File> reader;
  };

  explicit SegmentSupply(Medium& medium) : medium_(medium) {}
  SegmentSupply(const SegmentSupply&) = delete;
  SegmentSupply& operator=(const SegmentSupply&) = delete;
  /// Removes the files that nobody took.
  ~SegmentSupply();

  /// A hint that `take` will be called with these next.
  void order(std::uint64_t number, std::uint64_t size_bytes);
  /// The file has about `size_bytes`, and at least `least_bytes`.
  Blank take(std::uint64_t number, std::uint64_t size_bytes, std::uint64_t least_bytes);
  /// Takes back the segments from `first` up to `end`, which the anchor has moved past.
  void retire(std::uint64_t first, std::uint64_t end, Trimmed trimmed);

 private:
  Blank make(std::uint64_t number, std::uint64_t size_bytes, std::uint64_t least_bytes);
  std::optional<Blank> take_spare(std::uint64_t size_bytes, std::uint64_t least_bytes);
  void remove(const std::vector<Blank>& blanks);

  Medium& medium_;

  std::thread maker_;
  // The maker's until it is joined.
  std::optional<Blank> ordered_;
  std::exception_ptr failure_;

  std::mutex mutex_;
  std::map<std::uint64_t, Blank> reusable_;  ///< In use, by number.
  std::vector<Blank> spares_;
  std::uint64_t last_size_bytes_ = 0;
};

}  // namespace perdure::log
