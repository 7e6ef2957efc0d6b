#include "heap/transactions/rollback.hpp"

#include <algorithm>
#include <atomic>
#include <span>
#include <utility>

#include "heap/mutex_word.hpp"

namespace perdure::detail {
namespace {

template <class T>
void put_back(std::byte* place, const std::byte* old) {
  const std::atomic_ref<T> live(*reinterpret_cast<T*>(place));
  const auto value = load_unaligned<T>(old);
  if (live.load(std::memory_order_relaxed) != value) live.store(value, std::memory_order_release);
}

}  // namespace

void Rollback::restore(Mark mark) noexcept {
  // The guards of one object keep their order, which is all that an outer rollback needs.
  const std::span<NumberedGuard> guards = std::span(guards_).subspan(mark.guards);
  std::ranges::sort(guards, {}, [](const NumberedGuard& guard) {
    return std::pair(reinterpret_cast<std::uintptr_t>(guard.object), guard.number);
  });
  const auto for_each_guard = [&](auto step) {
    const void* previous = nullptr;
    for (const RollbackGuard& guard : guards) {
      if (std::exchange(previous, guard.object) != guard.object) (guard.*step)(guard.object);
    }
  };
  for_each_guard(&RollbackGuard::before);
  for (std::size_t at = copies_.size(); at-- > mark.copies;) restore_copy(copies_[at]);
  for_each_guard(&RollbackGuard::after);
}

void Rollback::restore_copy(const Copy& copy) const noexcept {
  for (std::uint64_t done = 0; done < copy.size_bytes;) {
    std::byte* const place = base_ + copy.offset + done;
    const std::byte* const old = bytes_.data() + copy.position + done;
    const auto fits = [&](std::size_t unit) {
      return (copy.offset + done) % unit == 0 && copy.size_bytes - done >= unit;
    };
    if (fits(word_bytes)) {
      const auto was = load_unaligned<std::uint64_t>(old);
      const std::uint64_t is =
          std::atomic_ref(*reinterpret_cast<std::uint64_t*>(place)).load(std::memory_order_relaxed);
      if (!is_mutex_in_use(is, lock_token_) || (was != 0 && !is_mutex_word(was))) {
        if (is != was) put_back<std::uint64_t>(place, old);
      }
      done += word_bytes;
    } else if (fits(sizeof(std::uint32_t))) {
      put_back<std::uint32_t>(place, old);
      done += sizeof(std::uint32_t);
    } else {
      put_back<std::uint8_t>(place, old);
      ++done;
    }
  }
}

void Rollback::clear() noexcept {
  recycle(bytes_);
  recycle(copies_);
  recycle(guards_);
  last_mark_guards_ = 0;
}

}  // namespace perdure::detail
