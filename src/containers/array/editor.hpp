#pragma once

#include <perdure/detail/array.hpp>

#include <cstdint>

#include "containers/array/home.hpp"

namespace perdure::array {

/// Puts `added` elements, which `fill` constructs, in the place of `removed` ones.
struct Splice {
  std::uint64_t position;
  std::uint64_t removed;
  std::uint64_t added;
  detail::Array::Fill fill;
};

inline constexpr auto fill_nothing = [](void* /*place*/) {};

/// One change to one array, inside a section.
///
/// New elements are always made before any old one is touched. So they may be copies of old ones, and a
/// failure to make them changes nothing.
class Editor {
 public:
  Editor(const Home& home, const ElementType& type, ptr<Header>& object)
      : home_(home), type_(type), object_(object), header_(home.open(object)) {
    home.allow_for_moves(type);
  }

  [[nodiscard]] Header* header() const { return header_; }
  [[nodiscard]] std::uint64_t size() const { return header_ == nullptr ? 0 : header_->extent.size; }
  [[nodiscard]] std::uint64_t capacity() const { return header_ == nullptr ? 0 : header_->capacity; }

  /// The removed elements exist. Only a queue that is cut short or appended to may have wrapped.
  void apply(const Splice& splice);
  void pop_front();
  /// `capacity` is at least the size. With 0 the array is left with no block.
  void set_capacity(std::uint64_t capacity);

  /// A new block in this array's home, with elements that are moved from those of `source`.
  [[nodiscard]] Header& import(const Editor& source) const;
  /// Makes `fresh`, which may be null, the array's block, and discards the old one.
  void install(Header* fresh);

 private:
  [[nodiscard]] Header& create_larger(std::uint64_t needed) const;
  void rebuild(Header& empty, const Splice& splice);
  void append(const Splice& splice);
  void shift_bytes(const Splice& splice);
  void shift_objects(const Splice& splice, Header* staged);
  void set_size(std::uint64_t size);

  const Home& home_;
  const ElementType& type_;
  ptr<Header>& object_;
  Header* header_;
};

}  // namespace perdure::array
