#pragma once

#include <perdure/detail/array.hpp>
#include <perdure/detail/array_iterator.hpp>

#include <algorithm>
#include <compare>
#include <concepts>
#include <cstddef>
#include <iterator>
#include <memory>
#include <new>
#include <stdexcept>
#include <type_traits>
#include <utility>

namespace perdure::detail {

// NOLINTBEGIN(performance-unnecessary-value-param): iterators go by value, since some can only be moved

/// What `Vector`, `String` and `Queue` have in common. T may be incomplete until a member is used.
template <class T, ArrayKind Kind>
class Sequence {
 public:
  using value_type = T;
  using size_type = std::size_t;
  using difference_type = std::ptrdiff_t;
  using reference = T&;
  using const_reference = const T&;
  using pointer = T*;
  using const_pointer = const T*;
  using iterator = ArrayIterator<T, Kind == ArrayKind::queue>;
  using const_iterator = ArrayIterator<const T, Kind == ArrayKind::queue>;
  using reverse_iterator = std::reverse_iterator<iterator>;
  using const_reverse_iterator = std::reverse_iterator<const_iterator>;

  [[nodiscard]] size_type size() const { return array_.size(); }
  [[nodiscard]] bool empty() const { return size() == 0; }
  [[nodiscard]] size_type capacity() const { return array_.capacity(); }
  [[nodiscard]] size_type max_size() const { return type().max_count(); }
  void reserve(size_type count) { array_.reserve(type(), count); }
  void shrink_to_fit() { array_.shrink_to_fit(type()); }
  /// Keeps the capacity.
  void clear() { array_.erase(type(), 0, Array::npos); }

  // Each throws `std::out_of_range` if there is no such element.
  [[nodiscard]] T& at(size_type index) { return hand_out(*static_cast<T*>(array_.at(index))); }
  [[nodiscard]] const T& at(size_type index) const { return *static_cast<const T*>(array_.at(index)); }
  T& operator[](size_type index) { return at(index); }
  const T& operator[](size_type index) const { return at(index); }
  [[nodiscard]] T& front() { return at(0); }
  [[nodiscard]] const T& front() const { return at(0); }
  [[nodiscard]] T& back() { return hand_out(*static_cast<T*>(array_.back())); }
  [[nodiscard]] const T& back() const { return *static_cast<const T*>(array_.back()); }

  [[nodiscard]] iterator begin() { return iterator_at(0); }
  [[nodiscard]] iterator end() { return iterator_at(Array::npos); }
  [[nodiscard]] const_iterator begin() const { return iterator_at(0); }
  [[nodiscard]] const_iterator end() const { return iterator_at(Array::npos); }
  [[nodiscard]] const_iterator cbegin() const { return begin(); }
  [[nodiscard]] const_iterator cend() const { return end(); }
  [[nodiscard]] reverse_iterator rbegin() { return reverse_iterator(end()); }
  [[nodiscard]] reverse_iterator rend() { return reverse_iterator(begin()); }
  [[nodiscard]] const_reverse_iterator rbegin() const { return const_reverse_iterator(end()); }
  [[nodiscard]] const_reverse_iterator rend() const { return const_reverse_iterator(begin()); }
  [[nodiscard]] const_reverse_iterator crbegin() const { return rbegin(); }
  [[nodiscard]] const_reverse_iterator crend() const { return rend(); }

  // NOLINTBEGIN(bugprone-exception-escape, performance-noexcept-*): into or out of a heap, these allocate
  void swap(Sequence& other) { array_.swap(type(), other.array_); }

 protected:
  Sequence() = default;
  Sequence(const Sequence& other) { splice(0, 0, other.begin(), other.end()); }
  Sequence(Sequence&& other) { array_.take(type(), other.array_); }
  Sequence& operator=(const Sequence& other) {
    if (this != &other) splice(0, Array::npos, other.begin(), other.end());
    return *this;
  }
  Sequence& operator=(Sequence&& other) {
    array_.take(type(), other.array_);
    return *this;
  }
  // NOLINTEND(bugprone-exception-escape, performance-noexcept-*)
  ~Sequence() { array_.release(type()); }

  static const ElementType& type() { return element_type<T, Kind>; }

  [[nodiscard]] iterator iterator_at(size_type index) const {
    const Array::Slots slots = array_.slots();
    return iterator(slots, index == Array::npos ? slots.size : index);
  }

  [[nodiscard]] static size_type distance(const_iterator first, const_iterator last) {
    if (last < first) throw std::out_of_range("perdure: a range ends before it starts");
    return static_cast<size_type>(last - first);
  }
  [[nodiscard]] size_type index_of(const_iterator position) const { return distance(begin(), position); }

  template <class... Args>
  T& construct_at(size_type position, Args&&... args) {
    return *static_cast<T*>(array_.replace(type(), position, 0, 1, [&](void* place) {
      if constexpr (std::is_constructible_v<T, Args...>) {
        ::new (place) T(std::forward<Args>(args)...);
      } else {
        ::new (place) T{std::forward<Args>(args)...};
      }
    }));
  }

  void splice_copies(size_type position, size_type removed, size_type count, const T& value) {
    array_.replace(type(), position, removed, count,
                   [&](void* place) { std::uninitialized_fill_n(static_cast<T*>(place), count, value); });
  }

  template <class Iterator, class Sentinel>
  void splice(size_type position, size_type removed, Iterator first, Sentinel last) {
    if constexpr (std::is_same_v<Iterator, iterator> && std::is_same_v<Sentinel, iterator>) {
      splice(position, removed, const_iterator(first), const_iterator(last));  // Reading declares nothing.
    } else if constexpr (std::forward_iterator<Iterator>) {
      splice_counted(position, removed, first, static_cast<size_type>(std::ranges::distance(first, last)));
    } else {
      // The range can be read only once, and may throw part of the way.
      Sequence staged;
      for (; first != last; ++first) staged.construct_at(Array::npos, *first);
      splice_counted(position, removed, std::make_move_iterator(staged.begin()), staged.size());
    }
  }

  template <class Predicate>
  size_type erase_matches(Predicate& matches) {
    size_type count = 0;
    array_.atomically([&] {
      // All the questions come first, so that one that throws has changed nothing.
      Sequence<bool, ArrayKind::vector> verdicts;
      for (const T& each : std::as_const(*this)) verdicts.construct_at(Array::npos, bool(matches(each)));
      iterator kept = begin();
      iterator next = kept;
      for (const bool is_match : std::as_const(verdicts)) {
        if (!is_match && kept != next) *kept = std::move(*next);
        kept += is_match ? 0 : 1;
        ++next;
      }
      count = static_cast<size_type>(next - kept);
      array_.erase(type(), index_of(kept), count);
    });
    return count;
  }

  Array array_;

 private:
  template <class, ArrayKind>
  friend class Sequence;

  template <class Iterator>
  void splice_counted(size_type position, size_type removed, Iterator first, size_type count) {
    array_.replace(type(), position, removed, count, [&](void* place) {
      T* const start = static_cast<T*>(place);
      size_type made = 0;
      try {
        for (; made < count; ++made, ++first) ::new (static_cast<void*>(start + made)) T(*first);
      } catch (...) {
        std::destroy_n(start, made);
        throw;
      }
    });
  }
};

// NOLINTEND(performance-unnecessary-value-param)

/// `<=>` if T has it, and else the same from `<`.
struct ThreeWay {
  template <class T>
    requires requires(const T& value) { value < value; }  // NOLINT(misc-redundant-expression)
  auto operator()(const T& left, const T& right) const {
    if constexpr (std::three_way_comparable<T>) {
      return left <=> right;
    } else {
      if (left < right) return std::weak_ordering::less;
      return right < left ? std::weak_ordering::greater : std::weak_ordering::equivalent;
    }
  }
};

template <class T, ArrayKind Kind>
bool operator==(const Sequence<T, Kind>& left, const Sequence<T, Kind>& right) {
  return std::equal(left.begin(), left.end(), right.begin(), right.end());
}

template <class T, ArrayKind Kind>
std::invoke_result_t<ThreeWay, const T&, const T&> operator<=>(const Sequence<T, Kind>& left,
                                                               const Sequence<T, Kind>& right) {
  return std::lexicographical_compare_three_way(left.begin(), left.end(), right.begin(), right.end(),
                                                ThreeWay{});
}

}  // namespace perdure::detail
