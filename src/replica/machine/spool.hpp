#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "base/threads.hpp"
#include "medium/medium.hpp"

namespace perdure::replica {

/// The entries that a member applies while it sends its heap to another. They wait in a file without a name,
/// so that they take no memory and do not hold up the log's trimming. One thread adds, and one takes.
class Spool {
 public:
  explicit Spool(Medium& directory);

  /// A failure is for the taker to hear of.
  void add(std::uint64_t position, Bytes entry) noexcept;

  /// The next entry, after its position in 8 bytes. It lasts until the next call. Nothing if none came in
  /// time. Throws if one could not be added.
  std::optional<Bytes> take(Clock::duration patience);

 private:
  std::unique_ptr<File> file_;
  std::vector<std::byte> taken_;
  std::uint64_t freed_bytes_ = 0;

  std::mutex mutex_;
  std::condition_variable added_;
  std::uint64_t added_bytes_ = 0;
  std::uint64_t taken_bytes_ = 0;
  std::exception_ptr failure_;
};

}  // namespace perdure::replica
