#include "stream/writing/channel.hpp"

#include <algorithm>

namespace perdure::stream {
namespace {

/// It stays in the cache until the kernel has copied it.
constexpr std::uint64_t cached_piece_bytes = 256 * kib;
constexpr std::uint64_t direct_piece_bytes = 2 * mib;

std::size_t piece_bytes_for(std::uint64_t bytes_per_second, bool is_direct) {
  const std::uint64_t largest = is_direct ? direct_piece_bytes : cached_piece_bytes;
  // A snapshot waits for the piece that pre-copy was gathering.
  if (bytes_per_second == 0) return largest;
  return std::clamp(align_down(bytes_per_second / 256, block_bytes), cached_piece_bytes, largest);
}

}  // namespace

Channel::Channel(std::uint64_t bytes_per_second, bool is_direct)
    : bytes_per_second_(bytes_per_second), capacity_bytes_(piece_bytes_for(bytes_per_second, is_direct)) {
  for (Slot& slot : slots_) slot.buffer = Mapping(capacity_bytes_);
}

void Channel::write_direct(File& file, std::uint64_t offset, Bytes blocks) {
  // A disk takes a huge page as one piece. Not sooner, so that a small store stays small.
  if (!std::exchange(slots_[current_].is_huge, true)) gather_huge_pages(slots_[current_].buffer.bytes());
  const auto write = [&file, offset, blocks] { file.write_direct(offset, blocks); };
  try {
    slots_[current_].write.start("perdure-direct", write);
  } catch (const std::exception&) {
    // There is no thread to be had.
    write();
  }
  current_ = (current_ + 1) % slots_.size();
  slots_[current_].write.wait();
}

void Channel::drain() {
  std::exception_ptr failure;
  for (Slot& slot : slots_) {
    try {
      slot.write.wait();
    } catch (const std::exception&) {
      if (!failure) failure = std::current_exception();
    }
  }
  if (failure) std::rethrow_exception(failure);
}

void Channel::take_time_for(std::uint64_t size_bytes) {
  // A sleep always runs over, and the next writes may make up for this much.
  constexpr std::chrono::milliseconds slack{1};
  const Clock::time_point now = Clock::now();
  busy_until_ = std::max(busy_until_, now - slack) +
                std::chrono::nanoseconds(size_bytes * std::nano::den / bytes_per_second_);
  if (busy_until_ > now + slack / 2) std::this_thread::sleep_until(busy_until_);
}

}  // namespace perdure::stream
