#include "heap/transactions/speculation.hpp"

#include <algorithm>

#include "base/threads.hpp"
#include "heap/transactions/rollback.hpp"

namespace perdure::detail {

bool Speculation::read_slowly(Offset word, std::uint64_t& value) {
  const Write* const own = last_write(word);
  if (own != nullptr && own->mask == UINT64_MAX) {
    value = own->value;
    return true;
  }
  const std::uint32_t stripe = Stripes::index_of(word);
  for (Backoff backoff;;) {
    const std::uint64_t time = words_[stripe].load(std::memory_order_acquire);
    if (time % 2 != 0) {
      backoff.wait();
    } else if (time > snapshot_) {
      if (!extend()) return false;
    } else {
      value = load(word);
      if (words_[stripe].load(std::memory_order_relaxed) == time) break;
    }
  }
  note_read(stripe);
  if (own != nullptr) value = (value & ~own->mask) | own->value;
  return true;
}

Speculation::Write* Speculation::last_write(Offset word) {
  constexpr std::size_t max_unindexed = 32;
  if ((written_filter_ & filter_bit(word)) == 0) return nullptr;
  if (writes_.size() - indexed_count_ > max_unindexed) {
    for (; indexed_count_ < writes_.size(); ++indexed_count_)
      index_[writes_[indexed_count_].word] = indexed_count_;
  }
  for (std::size_t at = writes_.size(); at-- > indexed_count_;) {
    if (writes_[at].word == word) return &writes_[at];
  }
  if (indexed_count_ == 0) return nullptr;
  const auto found = index_.find(word);
  return found == index_.end() ? nullptr : &writes_[found->second];
}

void Speculation::write(Offset word, std::uint64_t value, std::uint64_t mask) {
  Write merged{word, value & mask, mask};
  if (const Write* const earlier = mask == UINT64_MAX ? nullptr : last_write(word)) {
    merged.value |= earlier->value & ~mask;
    merged.mask |= earlier->mask;
  }
  writes_.push_back(merged);
  written_filter_ |= filter_bit(word);
}

void Speculation::keep_first_writes(std::size_t count) noexcept {
  writes_.erase(writes_.begin() + static_cast<std::ptrdiff_t>(count), writes_.end());
  if (indexed_count_ <= count) return;
  index_ = {};
  indexed_count_ = 0;
}

bool Speculation::are_reads_current() const {
  return std::ranges::all_of(reads_, [&](std::uint32_t stripe) {
    const std::uint64_t time = words_[stripe].load();
    return time % 2 == 0 ? time <= snapshot_
                         : time - 1 <= snapshot_ && std::ranges::binary_search(held_, stripe);
  });
}

bool Speculation::extend() {
  const std::uint64_t now = stripes_.clock.load();
  if (now != snapshot_ && !are_reads_current()) return false;
  snapshot_ = now;
  return true;
}

bool Speculation::prepare_commit() {
  held_.reserve(writes_.size());
  for (const Write& write : writes_) held_.push_back(Stripes::index_of(write.word));
  std::ranges::sort(held_);
  held_.erase(std::ranges::unique(held_).begin(), held_.end());
  for (auto stripe = held_.begin(); stripe != held_.end(); ++stripe) {
    if (words_[*stripe].fetch_or(1) % 2 == 0) continue;
    held_.erase(stripe, held_.end());
    return false;
  }
  prepared_time_ = stripes_.clock.fetch_add(2) + 2;
  return prepared_time_ == snapshot_ + 2 || are_reads_current();
}

void Speculation::store_writes() noexcept {
  commit_time_ = prepared_time_;
  for (const Write& write : writes_) {
    std::byte* const place = base_ + write.word;
    if (write.mask == UINT64_MAX) {
      std::atomic_ref(*reinterpret_cast<std::uint64_t*>(place)).store(write.value, std::memory_order_release);
      continue;
    }
    // The other bytes may be guarded by a mutex, and changing.
    for (std::size_t at = 0; at < word_bytes; ++at) {
      if ((write.mask >> (8 * at) & 1) == 0) continue;
      std::atomic_ref(place[at]).store(static_cast<std::byte>(write.value >> (8 * at)),
                                       std::memory_order_release);
    }
  }
}

void Speculation::end() noexcept {
  for (const std::uint32_t stripe : held_) {
    const std::uint64_t before = words_[stripe].load(std::memory_order_relaxed) - 1;
    words_[stripe].store(commit_time_ != 0 ? commit_time_ : before, std::memory_order_release);
  }
  keep_first_writes(0);
  recycle(held_);
  recycle(reads_);
  recycle(writes_);
  written_filter_ = 0;
  commit_time_ = 0;
}

}  // namespace perdure::detail
