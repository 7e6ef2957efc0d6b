#pragma once

#include <perdure/detail/layout.hpp>
#include <perdure/detail/sequence.hpp>

#include <cstddef>
#include <initializer_list>
#include <iterator>
#include <memory>
#include <span>
#include <utility>

namespace perdure {

// NOLINTBEGIN(performance-unnecessary-value-param): iterators go by value, since some can only be moved

/// A `std::vector` for any engine and any address. Its elements lie where it does: in its heap, as a root,
/// a member, an element or from `Heap::make`, and otherwise in ordinary memory.
///
/// Caveats first:
/// - Access through a non-const vector declares the element that it hands out, as `will_write` does. Write
///   through that reference before the section ends. Read through a const vector, which declares nothing.
/// - A reference covers one element. To reach others through a pointer, use `data`.
/// - Threads need a lock or a transaction, unless all use only const members.
/// - T holds no plain pointer. It may hold `ptr`, `String`, `Vector` and `Queue`.
///
/// Each change is atomic alone, or part of the thread's open section. A change that throws has not
/// happened, unless T's own move threw. Any call may throw `Error` if it is the first to reach damage.
template <class T>
class Vector : public detail::Sequence<T, detail::ArrayKind::vector> {  // NOLINT(bugprone-exception-escape)
  using Base = detail::Sequence<T, detail::ArrayKind::vector>;
  static constexpr std::size_t npos = detail::Array::npos;

 public:
  using typename Base::const_iterator;
  using typename Base::iterator;
  using typename Base::size_type;

  Vector() = default;
  explicit Vector(size_type count) { resize(count); }
  Vector(size_type count, const T& value) { assign(count, value); }
  template <std::input_iterator Iterator>
  Vector(Iterator first, Iterator last) {
    assign(std::move(first), std::move(last));
  }
  Vector(std::initializer_list<T> values) { assign(values); }

  Vector& operator=(std::initializer_list<T> values) {
    assign(values);
    return *this;
  }

  void assign(size_type count, const T& value) { this->splice_copies(0, npos, count, value); }
  void assign(std::initializer_list<T> values) { assign_range(values); }
  template <std::input_iterator Iterator>
  void assign(Iterator first, Iterator last) {
    this->splice(0, npos, std::move(first), std::move(last));
  }
  template <std::ranges::input_range Range>
  void assign_range(Range&& values) {
    this->splice(0, npos, std::ranges::begin(values), std::ranges::end(values));
  }

  /// Declares every element.
  [[nodiscard]] T* data() {
    const detail::Array::Slots slots = this->array_.slots();
    if constexpr (!detail::is_container<T>) will_write(slots.start, slots.size * sizeof(T));
    return static_cast<T*>(slots.start);
  }
  [[nodiscard]] const T* data() const { return static_cast<const T*>(this->array_.slots().start); }
  operator std::span<const T>() const { return {data(), this->size()}; }

  void push_back(const T& value) { this->construct_at(npos, value); }
  void push_back(T&& value) { this->construct_at(npos, std::move(value)); }
  template <class... Args>
  T& emplace_back(Args&&... args) {
    return detail::hand_out(this->construct_at(npos, std::forward<Args>(args)...));
  }
  template <std::ranges::input_range Range>
  void append_range(Range&& values) {
    this->splice(npos, 0, std::ranges::begin(values), std::ranges::end(values));
  }
  /// Throws `std::out_of_range` if there is no element.
  void pop_back() { this->array_.pop_back(Base::type()); }

  template <class... Args>
  iterator emplace(const_iterator position, Args&&... args) {
    const size_type index = this->index_of(position);
    this->construct_at(index, std::forward<Args>(args)...);
    return this->iterator_at(index);
  }
  iterator insert(const_iterator position, const T& value) { return emplace(position, value); }
  iterator insert(const_iterator position, T&& value) { return emplace(position, std::move(value)); }
  iterator insert(const_iterator position, size_type count, const T& value) {
    const size_type index = this->index_of(position);
    this->splice_copies(index, 0, count, value);
    return this->iterator_at(index);
  }
  template <std::input_iterator Iterator>
  iterator insert(const_iterator position, Iterator first, Iterator last) {
    const size_type index = this->index_of(position);
    this->splice(index, 0, std::move(first), std::move(last));
    return this->iterator_at(index);
  }
  iterator insert(const_iterator position, std::initializer_list<T> values) {
    return insert(position, values.begin(), values.end());
  }

  iterator erase(const_iterator position) { return erase(position, position + 1); }
  iterator erase(const_iterator first, const_iterator last) {
    const size_type index = this->index_of(first);
    this->array_.erase(Base::type(), index, Base::distance(first, last));
    return this->iterator_at(index);
  }

  void resize(size_type count) {
    const size_type size = this->size();
    if (count <= size) return this->array_.erase(Base::type(), count, npos);
    this->array_.replace(Base::type(), npos, 0, count - size, [&](void* place) {
      std::uninitialized_value_construct_n(static_cast<T*>(place), count - size);
    });
  }
  void resize(size_type count, const T& value) {
    const size_type size = this->size();
    if (count <= size) return this->array_.erase(Base::type(), count, npos);
    this->splice_copies(npos, 0, count - size, value);
  }

  // NOLINTNEXTLINE(bugprone-exception-escape, performance-noexcept-swap): between heaps it allocates
  friend void swap(Vector& left, Vector& right) { left.swap(right); }

  /// As `std::erase_if` and `std::erase`, in one section. Call them unqualified.
  template <class Predicate>
  friend size_type erase_if(Vector& vector, Predicate matches) {
    return vector.erase_matches(matches);
  }
  template <class Value>
  friend size_type erase(Vector& vector, const Value& value) {
    return erase_if(vector, [&](const T& each) { return each == value; });
  }
};

// NOLINTEND(performance-unnecessary-value-param)

template <std::input_iterator Iterator>
Vector(Iterator, Iterator) -> Vector<std::iter_value_t<Iterator>>;

template <class T>
inline constexpr bool detail::is_container<Vector<T>> = true;
template <class T>
struct detail::layout::Wrapper<Vector<T>> : WrapperOf<Kind::perdure_vector, T> {};

}  // namespace perdure
