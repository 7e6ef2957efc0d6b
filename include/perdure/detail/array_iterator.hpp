#pragma once

#include <perdure/detail/array.hpp>
#include <perdure/detail/storable.hpp>
#include <perdure/section.hpp>

#include <compare>
#include <cstddef>
#include <iterator>
#include <type_traits>

namespace perdure::detail {

/// Declares an element that the program is about to get, if it could change it unnoticed.
template <class T>
T& hand_out(T& element) noexcept {
  if constexpr (!std::is_const_v<T> && !is_container<T>) will_write(element);
  return element;  // NOLINT(bugprone-return-const-ref-from-parameter): it is never a temporary
}

/// Declares each element that it yields, unless T is const. Only a const one is contiguous, since
/// algorithms write through a contiguous iterator's address without asking it for each element.
template <class T, bool Wraps>
class ArrayIterator {
 public:
  using iterator_category = std::random_access_iterator_tag;
  using iterator_concept =
      std::conditional_t<std::is_const_v<T> && !Wraps, std::contiguous_iterator_tag, iterator_category>;
  using value_type = std::remove_const_t<T>;
  using difference_type = std::ptrdiff_t;
  using pointer = T*;
  using reference = T&;

  ArrayIterator() = default;
  ArrayIterator(const Array::Slots& slots, std::size_t index)
      : start_(static_cast<T*>(slots.start)),
        slot_(static_cast<difference_type>(slots.first + index)),
        capacity_(static_cast<difference_type>(slots.capacity)) {}
  template <class Mutable>
    requires(std::is_same_v<const Mutable, T> && !std::is_const_v<Mutable>)
  ArrayIterator(const ArrayIterator<Mutable, Wraps>& other)
      : start_(other.start_), slot_(other.slot_), capacity_(other.capacity_) {}

  T& operator*() const { return hand_out(*address()); }
  T& operator[](difference_type distance) const { return *(*this + distance); }
  T* operator->() const {
    if constexpr (!std::is_const_v<T>) hand_out(*address());
    return address();
  }

  ArrayIterator& operator+=(difference_type distance) {
    slot_ += distance;
    return *this;
  }
  ArrayIterator& operator-=(difference_type distance) { return *this += -distance; }
  ArrayIterator& operator++() { return *this += 1; }
  ArrayIterator& operator--() { return *this -= 1; }
  ArrayIterator operator++(int) { return ++*this - 1; }
  ArrayIterator operator--(int) { return --*this + 1; }

  friend ArrayIterator operator+(ArrayIterator from, difference_type distance) { return from += distance; }
  friend ArrayIterator operator+(difference_type distance, ArrayIterator from) { return from += distance; }
  friend ArrayIterator operator-(ArrayIterator from, difference_type distance) { return from -= distance; }
  friend difference_type operator-(const ArrayIterator& left, const ArrayIterator& right) {
    return left.slot_ - right.slot_;
  }
  friend bool operator==(const ArrayIterator& left, const ArrayIterator& right) {
    return left.slot_ == right.slot_;
  }
  friend std::strong_ordering operator<=>(const ArrayIterator& left, const ArrayIterator& right) {
    return left.slot_ <=> right.slot_;
  }

 private:
  friend class ArrayIterator<const T, Wraps>;

  [[nodiscard]] T* address() const {
    return start_ + (Wraps && slot_ >= capacity_ ? slot_ - capacity_ : slot_);
  }

  T* start_ = nullptr;
  difference_type slot_ = 0;
  difference_type capacity_ = 0;
};

}  // namespace perdure::detail
