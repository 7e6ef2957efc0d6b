#pragma once

#include <perdure/export.h>
#include <perdure/detail/layout.hpp>
#include <perdure/detail/sequence.hpp>

#include <compare>
#include <cstddef>
#include <functional>
#include <initializer_list>
#include <iosfwd>
#include <iterator>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

namespace perdure {

class String;

namespace detail {
template <class T>
concept OtherText = !std::is_same_v<T, String> && std::is_convertible_v<const T&, std::string_view>;
}

// NOLINTBEGIN(performance-unnecessary-value-param): iterators go by value, since some can only be moved

/// A `std::string` for any engine and any address. All that is said of `Vector` holds for it. Text that is
/// passed in may lie in the string itself. A position past the end throws `std::out_of_range`.
class String
    : public detail::Sequence<char, detail::ArrayKind::string> {  // NOLINT(bugprone-exception-escape)
 public:
  using traits_type = std::char_traits<char>;
  static constexpr size_type npos = std::string_view::npos;

  String() = default;
  String(std::string_view text) { assign(text); }
  String(const std::string& text) { assign(text); }
  String(const char* text) { assign(text); }
  String(std::nullptr_t) = delete;
  String(const char* text, size_type count) { assign(text, count); }
  String(size_type count, char character) { assign(count, character); }
  String(std::initializer_list<char> text) { assign(text.begin(), text.size()); }
  template <std::input_iterator Iterator>
  String(Iterator first, Iterator last) {
    assign(std::move(first), std::move(last));
  }

  template <detail::OtherText Text>
  String& operator=(const Text& text) {
    assign(text);
    return *this;
  }

  /// Views and pointers last until the next change. The text ends with a zero byte.
  [[nodiscard]] PERDURE_API std::string_view view() const;
  operator std::string_view() const { return view(); }
  [[nodiscard]] std::string str() const { return std::string(view()); }
  [[nodiscard]] const char* c_str() const { return data(); }
  [[nodiscard]] const char* data() const { return view().data(); }
  /// Declares every character.
  [[nodiscard]] PERDURE_API char* data();
  [[nodiscard]] size_type length() const { return size(); }

  // NOLINTBEGIN(bugprone-derived-method-shadowing-base-method)
  /// Unlike `at`, these reach the zero byte at the end.
  const char& operator[](size_type index) const { return index == size() ? c_str()[index] : at(index); }
  char& operator[](size_type index) { return index == size() ? data()[index] : at(index); }
  // NOLINTEND(bugprone-derived-method-shadowing-base-method)

  PERDURE_API String& replace(size_type position, size_type count, std::string_view text);
  PERDURE_API String& replace(size_type position, size_type count, size_type copies, char character);
  PERDURE_API String& append(std::string_view text);

  String& assign(std::string_view text) { return replace(0, npos, text); }
  String& assign(const char* text, size_type count) { return assign(std::string_view(text, count)); }
  String& assign(size_type count, char character) { return replace(0, npos, count, character); }
  template <std::input_iterator Iterator>
  String& assign(Iterator first, Iterator last) {
    splice(0, npos, std::move(first), std::move(last));
    return *this;
  }

  String& append(const char* text, size_type count) { return append(std::string_view(text, count)); }
  String& append(size_type count, char character) { return replace(size(), 0, count, character); }
  template <std::input_iterator Iterator>
  String& append(Iterator first, Iterator last) {
    splice(npos, 0, std::move(first), std::move(last));
    return *this;
  }
  String& operator+=(std::string_view text) { return append(text); }
  String& operator+=(char character) { return append(&character, 1); }
  void push_back(char character) { *this += character; }
  void pop_back() { array_.pop_back(type()); }

  String& insert(size_type position, std::string_view text) { return replace(position, 0, text); }
  String& insert(size_type position, size_type count, char character) {
    return replace(position, 0, count, character);
  }
  iterator insert(const_iterator position, char character) {
    const size_type index = index_of(position);
    return insert(index, 1, character).iterator_at(index);
  }

  String& erase(size_type position = 0, size_type count = npos) { return replace(position, count, {}); }
  iterator erase(const_iterator position) { return erase(position, position + 1); }
  iterator erase(const_iterator first, const_iterator last) {
    const size_type index = index_of(first);
    return erase(index, distance(first, last)).iterator_at(index);
  }

  void resize(size_type count, char character = '\0') {
    count <= size() ? erase(count) : append(count - size(), character);
  }

  [[nodiscard]] std::string substr(size_type position = 0, size_type count = npos) const {
    return std::string(view().substr(position, count));
  }

  // These take what their namesakes in `std::string_view` take.
  // clang-format off
  [[nodiscard]] size_type find(const auto&... args) const { return view().find(args...); }
  [[nodiscard]] size_type rfind(const auto&... args) const { return view().rfind(args...); }
  [[nodiscard]] size_type find_first_of(const auto&... args) const { return view().find_first_of(args...); }
  [[nodiscard]] size_type find_last_of(const auto&... args) const { return view().find_last_of(args...); }
  [[nodiscard]] size_type find_first_not_of(const auto&... args) const { return view().find_first_not_of(args...); }
  [[nodiscard]] size_type find_last_not_of(const auto&... args) const { return view().find_last_not_of(args...); }
  [[nodiscard]] int compare(const auto&... args) const { return view().compare(args...); }
  [[nodiscard]] bool starts_with(const auto& text) const { return view().starts_with(text); }
  [[nodiscard]] bool ends_with(const auto& text) const { return view().ends_with(text); }
  [[nodiscard]] bool contains(const auto& text) const { return find(text) != npos; }
  // clang-format on

  friend bool operator==(const String& left, const String& right) { return left.view() == right.view(); }
  friend std::strong_ordering operator<=>(const String& left, const String& right) {
    return left.view() <=> right.view();
  }
  template <detail::OtherText Text>
  friend bool operator==(const String& left, const Text& right) {
    return left.view() == std::string_view(right);
  }
  template <detail::OtherText Text>
  friend std::strong_ordering operator<=>(const String& left, const Text& right) {
    return left.view() <=> std::string_view(right);
  }

  friend std::string operator+(const String& left, const String& right) { return left.str().append(right); }
  friend std::string operator+(const String& left, char right) { return left.str() + right; }
  template <detail::OtherText Text>
  friend std::string operator+(const String& left, const Text& right) {
    return left.str().append(right);
  }
  template <detail::OtherText Text>
  friend std::string operator+(const Text& left, const String& right) {
    return std::string(left).append(right);
  }

  template <class Traits>
  friend std::basic_ostream<char, Traits>& operator<<(std::basic_ostream<char, Traits>& stream,
                                                      const String& text) {
    return stream << text.view();
  }

  // NOLINTNEXTLINE(bugprone-exception-escape, performance-noexcept-swap): between heaps it allocates
  friend void swap(String& left, String& right) { left.swap(right); }
};

// NOLINTEND(performance-unnecessary-value-param)

template <>
inline constexpr bool detail::is_container<String> = true;
template <>
struct detail::layout::Wrapper<String> : WrapperOf<Kind::perdure_string> {};

}  // namespace perdure

template <>
struct std::hash<perdure::String> {  // NOLINT(bugprone-std-namespace-modification): the type is ours
  std::size_t operator()(const perdure::String& text) const { return std::hash<std::string_view>{}(text); }
};
