#include "stream/writing/sink.hpp"

#include <algorithm>

#include "log/segment.hpp"
#include "medium/file_window.hpp"

namespace perdure::stream {
namespace {

constexpr std::size_t file_buffer_bytes = 256 * kib;
/// A multiple of the page cache's largest unit, which is then never written while the disk is taking it.
constexpr std::uint64_t writeback_bytes = 4 * mib;

}  // namespace

void Meter::take_time_for(std::uint64_t size_bytes) {
  // A sleep always runs over, and the next writes may make up for this much.
  constexpr std::chrono::milliseconds slack{1};
  const Clock::time_point now = Clock::now();
  busy_until_ = std::max(busy_until_, now - slack) +
                std::chrono::nanoseconds(size_bytes * std::nano::den / bytes_per_second_);
  if (busy_until_ > now + slack / 2) std::this_thread::sleep_until(busy_until_);
}

Sink::Sink(Medium& medium, std::unique_ptr<File> file, Meter& meter)
    : file_(std::move(file)),
      meter_(meter),
      lines_(log::has_line_records(medium) ? medium.lines() : nullptr),
      capacity_bytes_(lines_ != nullptr ? block_bytes : file_buffer_bytes),
      buffer_(capacity_bytes_) {}

void Sink::reserve(std::uint64_t end) {
  if (lines_ == nullptr || end <= mapped_.size()) return;
  settle();
  // With room to grow, since a new mapping has to fault its pages in again.
  const std::uint64_t size_bytes =
      align_up(end + std::max(end / 16, std::min(end / 2, 4 * mib)), page_bytes());
  const std::uint64_t used_bytes = mapped_.size();
  window_ = file_->map(0, size_bytes, 0, Access::write);
  mapped_ = window_->bytes();
  fault_in(mapped_.subspan(used_bytes), file_->path());
}

void Sink::write(std::uint64_t offset, Bytes bytes) {
  for (std::size_t at = 0; at < bytes.size(); at += block_bytes) {
    const Bytes piece = bytes.subspan(at, std::min(block_bytes, bytes.size() - at));
    const MutableBytes room = claim(offset + at, align_up(piece.size(), line_bytes));
    std::memcpy(room.data(), piece.data(), piece.size());
    std::memset(room.data() + piece.size(), 0, room.size() - piece.size());
  }
}

void Sink::pass_on() {
  const Bytes content = buffer_.bytes().first(std::exchange(filled_, 0));
  if (content.empty()) return;
  meter_.add(content.size());
  if (lines_ != nullptr) return lines_->stream(mapped_.data() + start_, content);
  file_->write(start_, content);
  if (start_ != waiting_end_) waiting_start_ = start_;
  waiting_end_ = start_ + content.size();
  if (const std::uint64_t end = align_down(waiting_end_, writeback_bytes); end > waiting_start_) {
    file_->start_writeback(waiting_start_, end - waiting_start_);
    waiting_start_ = end;
  }
}

void Sink::settle(CallSite site) {
  pass_on();
  if (lines_ != nullptr) lines_->fence(site);
}

void Sink::sync(CallSite site) {
  settle(site);
  if (lines_ == nullptr) file_->sync(site);
}

}  // namespace perdure::stream
