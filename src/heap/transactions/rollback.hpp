#pragma once

// What it takes to put memory back as it was. It lives in DRAM, and is the same on every engine.
//
// Invariants:
//  1. Nothing is dropped before the outermost transaction ends. Restoring runs from the newest copy to the
//     oldest, so each byte ends as its first copy since the mark has it, however often that is done.
//  2. A restore stores each aligned word whole, and only if it differs, since readers may be looking.
//  3. It leaves the word of a `perdure::mutex` alone: locks are not part of any transaction.

#include <cstdint>
#include <vector>

#include "heap/thread_state.hpp"

namespace perdure::detail {

class Rollback {
 public:
  struct Mark {
    std::size_t copies = 0;
    std::size_t guards = 0;
  };

  Rollback(std::byte* base, std::uint32_t lock_token) : base_(base), lock_token_(lock_token) {}

  void save(Offset offset, Bytes old) {
    const std::size_t position = bytes_.size();
    bytes_.insert(bytes_.end(), old.begin(), old.end());
    copies_.push_back({offset, old.size(), position});
  }

  /// Of several guards on one object, the first since the mark is used.
  void add_guard(const RollbackGuard& guard) {
    if (guards_.size() == last_mark_guards_ || guards_.back().object != guard.object)
      guards_.push_back({guard, guards_.size()});
  }

  Mark mark() {
    last_mark_guards_ = guards_.size();
    return {copies_.size(), guards_.size()};
  }

  void restore(Mark mark) noexcept;
  void clear() noexcept;

 private:
  struct Copy {
    Offset offset;
    std::uint64_t size_bytes;
    std::size_t position;
  };

  struct NumberedGuard : RollbackGuard {
    std::size_t number;
  };

  void restore_copy(const Copy& copy) const noexcept;

  std::byte* base_;
  std::uint32_t lock_token_;
  std::vector<std::byte> bytes_;
  std::vector<Copy> copies_;
  std::vector<NumberedGuard> guards_;
  std::size_t last_mark_guards_ = 0;
};

/// Empties a list that each transaction uses again, keeping its memory unless that is unusually large.
template <class T>
void recycle(std::vector<T>& list) noexcept {
  if (list.capacity() > mib / sizeof(T)) [[unlikely]] {
    list = std::vector<T>();
  }
  list.clear();
}

}  // namespace perdure::detail
