#pragma once

#include <perdure/detail/layout.hpp>
#include <perdure/detail/sequence.hpp>

#include <cstddef>
#include <initializer_list>
#include <iterator>
#include <optional>
#include <utility>

namespace perdure {

// NOLINTBEGIN(performance-unnecessary-value-param): iterators go by value, since some can only be moved

/// A `std::queue` that can also be indexed and iterated, from the oldest element. All that is said of
/// `Vector` holds for it. It is a ring that doubles when full, so a push may invalidate references.
template <class T>
class Queue : public detail::Sequence<T, detail::ArrayKind::queue> {  // NOLINT(bugprone-exception-escape)
  using Base = detail::Sequence<T, detail::ArrayKind::queue>;
  static constexpr std::size_t npos = detail::Array::npos;

 public:
  Queue() = default;
  template <std::input_iterator Iterator>
  Queue(Iterator first, Iterator last) {
    this->splice(0, 0, std::move(first), std::move(last));
  }
  Queue(std::initializer_list<T> values) { push_range(values); }

  Queue& operator=(std::initializer_list<T> values) {
    this->splice(0, npos, values.begin(), values.end());
    return *this;
  }

  void push(const T& value) { this->construct_at(npos, value); }
  void push(T&& value) { this->construct_at(npos, std::move(value)); }
  template <class... Args>
  T& emplace(Args&&... args) {
    return detail::hand_out(this->construct_at(npos, std::forward<Args>(args)...));
  }
  template <std::ranges::input_range Range>
  void push_range(Range&& values) {
    this->splice(npos, 0, std::ranges::begin(values), std::ranges::end(values));
  }

  /// Removes the oldest element. Throws `std::out_of_range` if there is none.
  void pop() { this->array_.pop_front(Base::type()); }

  /// Removes and returns the oldest element, if there is one.
  std::optional<T> try_pop() {
    std::optional<T> oldest;
    this->array_.atomically([&] {
      if (this->empty()) return;
      if constexpr (detail::element::is_plain_bytes<T>) {
        oldest.emplace(std::move(*static_cast<T*>(this->array_.at(0))));  // Such a move writes nothing.
      } else {
        oldest.emplace(std::move(this->front()));
      }
      pop();
    });
    return oldest;
  }

  // NOLINTNEXTLINE(bugprone-exception-escape, performance-noexcept-swap): between heaps it allocates
  friend void swap(Queue& left, Queue& right) { left.swap(right); }
};

// NOLINTEND(performance-unnecessary-value-param)

template <class T>
inline constexpr bool detail::is_container<Queue<T>> = true;
template <class T>
struct detail::layout::Wrapper<Queue<T>> : WrapperOf<Kind::perdure_queue, T> {};

}  // namespace perdure
