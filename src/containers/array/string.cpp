#include <perdure/string.hpp>

#include <algorithm>
#include <cstring>
#include <stdexcept>

#include "base/format.hpp"

namespace perdure {
namespace {

/// How many of `count` characters there are from `position` on.
std::size_t clip_to_text(std::size_t size, std::size_t position, std::size_t count) {
  if (position <= size) return std::min(count, size - position);
  throw std::out_of_range(
      format_text("perdure: position {} is past the end of a string of {}", position, size));
}

}  // namespace

std::string_view String::view() const {
  const detail::Array::Slots slots = array_.slots();
  if (slots.start == nullptr) return "";
  return {static_cast<const char*>(slots.start), slots.size};
}

char* String::data() {
  // A program may store a zero over the terminator, so that of a string with no block is writable too.
  static thread_local char terminator = '\0';
  const detail::Array::Slots slots = array_.slots();
  if (slots.start == nullptr) return &terminator;
  will_write(slots.start, slots.size);
  return static_cast<char*>(slots.start);
}

String& String::replace(size_type position, size_type count, std::string_view text) {
  const size_type removed = position == 0 && count == npos ? npos : clip_to_text(size(), position, count);
  array_.replace(type(), position, removed, text.size(),
                 [&](void* place) { std::memmove(place, text.data(), text.size()); });
  return *this;
}

String& String::replace(size_type position, size_type count, size_type copies, char character) {
  splice_copies(position, clip_to_text(size(), position, count), copies, character);
  return *this;
}

String& String::append(std::string_view text) {
  array_.replace(type(), npos, 0, text.size(),
                 [&](void* place) { std::memmove(place, text.data(), text.size()); });
  return *this;
}

}  // namespace perdure
