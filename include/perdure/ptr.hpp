#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

namespace perdure {

class Transaction;

/// A pointer that stores the distance to its target, and so survives a move of the whole heap.
/// Zeroed memory is a null `ptr`. Copy it by assignment: `memcpy` keeps the distance, not the target.
template <class T>
class ptr {
 public:
  using element_type = T;

  ptr() noexcept = default;
  ptr(std::nullptr_t) noexcept {}
  ptr(T* target) noexcept { point_at(target); }
  ptr(const ptr& other) noexcept { point_at(other.get()); }
  template <class U>
    requires std::is_convertible_v<U*, T*>
  ptr(const ptr<U>& other) noexcept {
    point_at(other.get());
  }
  ~ptr() = default;

  ptr& operator=(const ptr& other) noexcept {
    if (this != &other) point_at(other.get());
    return *this;
  }

  [[nodiscard]] T* get() const noexcept { return target_of(stored_); }
  T* operator->() const noexcept { return get(); }
  std::add_lvalue_reference_t<T> operator*() const noexcept { return *get(); }
  explicit operator bool() const noexcept { return stored_ != 0; }

  friend bool operator==(const ptr& left, const ptr& right) noexcept { return left.get() == right.get(); }

 private:
  friend class Transaction;

  // No distance is 2^63, so flipping this bit tells a pointer to itself from null.
  static constexpr std::uintptr_t non_null_bit = std::uintptr_t{1} << 63;

  [[nodiscard]] T* target_of(std::uintptr_t stored) const noexcept {
    if (stored == 0) return nullptr;
    std::uintptr_t target = reinterpret_cast<std::uintptr_t>(this) + (stored ^ non_null_bit);
    // Hides the sum's origin, or the optimiser may assume that it still points into this object.
    __asm__("" : "+r"(target));
    return reinterpret_cast<T*>(target);
  }

  [[nodiscard]] std::uintptr_t stored_for(T* target) const noexcept {
    const auto distance = reinterpret_cast<std::uintptr_t>(target) - reinterpret_cast<std::uintptr_t>(this);
    return target == nullptr ? 0 : distance ^ non_null_bit;
  }

  void point_at(T* target) noexcept { stored_ = stored_for(target); }

  std::uintptr_t stored_ = 0;
};

}  // namespace perdure
