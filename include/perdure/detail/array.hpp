#pragma once

#include <perdure/export.h>
#include <perdure/detail/element.hpp>
#include <perdure/detail/function_ref.hpp>
#include <perdure/ptr.hpp>

#include <cstddef>

namespace perdure::array {
struct Header;
}

namespace perdure::detail {

/// The elements of a `Vector`, `String` or `Queue`, without their type. They lie where this object does: in
/// its heap, or else in ordinary memory. Its owner calls `release` at the end.
class PERDURE_API Array {
 public:
  /// As a position, the end. As a count, all that there is.
  static constexpr std::size_t npos = static_cast<std::size_t>(-1);

  /// Element `i` is in slot `first + i`, which wraps around at `capacity`.
  struct Slots {
    void* start = nullptr;
    std::size_t first = 0;
    std::size_t size = 0;
    std::size_t capacity = 0;
  };

  /// Constructs all the new elements, side by side, or none.
  using Fill = FunctionRef<void(void* place)>;

  Array() = default;
  Array(const Array&) = delete;
  Array& operator=(const Array&) = delete;
  ~Array() = default;

  [[nodiscard]] std::size_t size() const;
  [[nodiscard]] std::size_t capacity() const;
  /// Loads all the elements, and declares none.
  [[nodiscard]] Slots slots() const;
  /// Loads one element. Throws `std::out_of_range` if there is none.
  [[nodiscard]] void* at(std::size_t index) const;
  [[nodiscard]] void* back() const;

  /// Puts `added` elements in the place of `removed`, and returns the first. `fill` may read any old one.
  void* replace(const ElementType& type, std::size_t position, std::size_t removed, std::size_t added,
                Fill fill);
  void erase(const ElementType& type, std::size_t position, std::size_t count);
  void pop_front(const ElementType& type);
  void pop_back(const ElementType& type);
  void reserve(const ElementType& type, std::size_t count);
  void shrink_to_fit(const ElementType& type);

  /// Within one heap, or outside all, these hand the storage over. Otherwise they move each element.
  void take(const ElementType& type, Array& other);
  void swap(const ElementType& type, Array& other);  // NOLINT(bugprone-exception-escape): it may allocate

  void release(const ElementType& type) noexcept;

  /// Runs `steps` in one section, if this object is in a heap.
  void atomically(FunctionRef<void()> steps);

 private:
  ptr<array::Header> header_;
};

}  // namespace perdure::detail
