#pragma once

#include <perdure/export.h>

#include <atomic>
#include <cstdint>

namespace perdure {

/// A mutex that can live in a heap: whoever held it at the last checkpoint, it is free after a restart.
/// It needs no section and no `will_write`, works outside a heap too, and is not recursive.
class PERDURE_API mutex {
 public:
  mutex() noexcept = default;
  mutex(const mutex&) = delete;
  mutex& operator=(const mutex&) = delete;
  ~mutex() = default;

  void lock() noexcept;
  bool try_lock() noexcept;
  void unlock() noexcept;

 private:
  std::atomic<std::uint64_t> state_{0};
};

}  // namespace perdure
