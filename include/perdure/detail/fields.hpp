#pragma once

// Finds the types of a struct's fields, where that is safe.
//
// A structured binding yields them, but one that does not fit is an error that no `requires` can catch. So
// the struct is first questioned with aggregate initialisation, whose failures can be caught:
//   1. How many `{}` does it take? Each stands for one whole field, even an array.
//   2. Is there another field after those, which only refused `{}`?
//   3. Is any of them a base class, or an anonymous union or struct?

#include <perdure/detail/arity.hpp>

#include <cstddef>
#include <string_view>
#include <type_traits>
#include <utility>

namespace perdure::detail::fields {

// Question 1.

template <class T, std::size_t Count = 0>
constexpr std::size_t count_braces() {
  if constexpr (requires {
                  requires(Count < max_count);
                  requires Arity<Count + 1>::template accepts<T>;
                }) {
    return count_braces<T, Count + 1>();
  } else {
    return Count;
  }
}

// Question 2. No one initialiser suits every field (think of an array of a class that has no default
// constructor), so we ask only whether the compiler tried to convert ours. Trying defines `was_tried`.

#pragma GCC diagnostic push
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wnon-template-friend"
#endif
template <class T>
struct Attempt {
  friend auto was_tried(Attempt);
};
#pragma GCC diagnostic pop

template <class T>
struct RecordAttempt {
  friend auto was_tried(Attempt<T> /*attempt*/) { return true; }
};

template <class T>
struct Spy {
  template <class Field, std::size_t = sizeof(RecordAttempt<std::conditional_t<true, T, Field>>)>
  operator Field() && = delete;
  template <class Field, std::size_t = sizeof(RecordAttempt<std::conditional_t<true, T, Field>>)>
  operator Field&() const& = delete;
};

template <class T, std::size_t Count>
constexpr bool has_field_after() {
  if constexpr (Arity<Count>::template accepts<T, Spy<T>>) {
    return true;
  } else {
    return requires { was_tried(Attempt<T>{}); };
  }
}

// Question 3.

template <class T>
constexpr auto signature() {
  return std::string_view(__PRETTY_FUNCTION__);
}

/// Only a compiler's spelling of a class tells that it has no name.
template <class T>
constexpr bool is_unnamed() {
  constexpr std::string_view sample = signature<double>();
  std::string_view name = signature<T>();
  name.remove_suffix(sample.size() - sample.rfind("double") - std::string_view("double").size());
  if (name.ends_with(' ')) name.remove_suffix(1);
  return name.ends_with(')') || name.ends_with("<unnamed struct>") || name.ends_with("<unnamed union>") ||
         name.ends_with("<unnamed class>");
}

struct Stranger {};

/// A class whose constructor takes anything counts too, since that constructor may not compile for a probe.
template <class Field, class T>
concept Obstacle =
    (std::is_class_v<Field> || std::is_union_v<Field>) &&
    (std::is_base_of_v<Field, T> || is_unnamed<Field>() || std::is_convertible_v<Stranger, Field>);

/// Initialises any field but an obstacle. The refusal is an `&&` overload, which no constructor can beat. It
/// is private, because clang takes a deleted one as a reason to try the field's own first field.
template <class T>
struct Probe {
  template <class Field>
    requires(!Obstacle<Field, T>)
  operator Field() const& {
    __builtin_unreachable();  // Never runs, but std::optional's constructor needs a definition.
  }

 private:
  template <class Field>
    requires Obstacle<Field, T>
  operator Field() &&;
};

template <class T, std::size_t... Index>
constexpr bool are_plain(std::index_sequence<Index...> /*indices*/) {
  return (Arity<Index>::template accepts<T, Probe<T>> && ...);
}

// NOLINTBEGIN(bugprone-branch-clone): each question is safe to ask only after those before it
template <class T>
constexpr auto find() {
  // A binding of a type that has a tuple_size goes through `get`, not to the fields.
  if constexpr (!std::is_class_v<T> || !std::is_aggregate_v<T> || requires { sizeof(std::tuple_size<T>); }) {
    return List<>{};
  } else if constexpr (constexpr std::size_t count = count_braces<T>(); count == 0) {
    return List<>{};
  } else if constexpr (has_field_after<T, count>()) {
    return List<>{};
  } else if constexpr (!are_plain<T>(std::make_index_sequence<count>{})) {
    return List<>{};
  } else {
    return decltype(Arity<count>::list(std::declval<T&>())){};
  }
}
// NOLINTEND(bugprone-branch-clone)

/// The `List` of T's field types. Empty if they cannot be seen.
template <class T>
using Of = decltype(find<T>());

}  // namespace perdure::detail::fields
