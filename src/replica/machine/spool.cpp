#include "replica/machine/spool.hpp"

#include <array>

#include "base/error.hpp"
#include "base/uuid.hpp"

namespace perdure::replica {
namespace {

/// A member that is this far behind is losing ground, and the sender's disk has other uses.
constexpr std::uint64_t max_spooled_bytes = 8 * gib;
constexpr std::uint64_t freeing_unit_bytes = 16 * mib;

}  // namespace

Spool::Spool(Medium& directory) {
  const std::string name = format_text("spool.{:016x}", random_word());
  file_ = directory.open_or_create(name);
  directory.remove(name);
}

void Spool::add(std::uint64_t position, Bytes entry) noexcept {
  const std::lock_guard lock(mutex_);
  if (failure_) return;
  try {
    if (added_bytes_ - taken_bytes_ > max_spooled_bytes) {
      fail(ErrorCode::io, "it has fallen {} behind meanwhile", format_size(max_spooled_bytes));
    }
    const std::array<std::uint64_t, 2> lead = {word_bytes + entry.size(), position};
    file_->write(added_bytes_, bytes_of(lead));
    file_->write(added_bytes_ + sizeof lead, entry);
    added_bytes_ += sizeof lead + entry.size();
  } catch (...) {
    failure_ = std::current_exception();
  }
  added_.notify_one();
}

std::optional<Bytes> Spool::take(Clock::duration patience) {
  std::unique_lock lock(mutex_);
  if (!added_.wait_for(lock, patience, [&] { return failure_ || taken_bytes_ != added_bytes_; }))
    return std::nullopt;
  if (failure_) std::rethrow_exception(failure_);
  const std::uint64_t offset = taken_bytes_;
  lock.unlock();
  std::uint64_t size_bytes = 0;
  file_->read(offset, mutable_bytes_of(size_bytes));
  taken_.resize(size_bytes);
  file_->read(offset + word_bytes, taken_);
  if (offset - freed_bytes_ >= freeing_unit_bytes) {
    file_->zero(freed_bytes_, freeing_unit_bytes);
    freed_bytes_ += freeing_unit_bytes;
  }
  lock.lock();
  taken_bytes_ = offset + word_bytes + size_bytes;
  return taken_;
}

}  // namespace perdure::replica
