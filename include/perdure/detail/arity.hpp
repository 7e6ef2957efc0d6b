#pragma once

// The two things that C++20 cannot do for a number of fields that is a template argument: write that many
// `{}`, and bind that many names. Macros spell out both for each number.

#include <cstddef>

namespace perdure::detail::fields {

inline constexpr std::size_t max_count = 64;

template <class... Types>
struct List {};

/// `accepts<T, Next...>`: whether T can be initialised with `Count` times `{}` and then a `Next`.
/// `list(object)`: the field types of an object that has exactly `Count` fields.
template <std::size_t Count>
struct Arity {
  static_assert(Count == 0);
  template <class T, class... Next>
  static constexpr bool accepts = requires { T{Next{}...}; };
};

// clang-format off
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names and lists, not expressions
#define PERDURE_BRACES(name) {}
#define PERDURE_NAME(name) name
#define PERDURE_TYPE(name) decltype(name)

// A row is one to eight fields, named after its letter.
#define PERDURE_ROW_1(f, row) f(row##1)
#define PERDURE_ROW_2(f, row) PERDURE_ROW_1(f, row), f(row##2)
#define PERDURE_ROW_3(f, row) PERDURE_ROW_2(f, row), f(row##3)
#define PERDURE_ROW_4(f, row) PERDURE_ROW_3(f, row), f(row##4)
#define PERDURE_ROW_5(f, row) PERDURE_ROW_4(f, row), f(row##5)
#define PERDURE_ROW_6(f, row) PERDURE_ROW_5(f, row), f(row##6)
#define PERDURE_ROW_7(f, row) PERDURE_ROW_6(f, row), f(row##7)
#define PERDURE_ROW_8(f, row) PERDURE_ROW_7(f, row), f(row##8)

#define PERDURE_FULL_0(f)
#define PERDURE_FULL_1(f) PERDURE_ROW_8(f, field_a),
#define PERDURE_FULL_2(f) PERDURE_FULL_1(f) PERDURE_ROW_8(f, field_b),
#define PERDURE_FULL_3(f) PERDURE_FULL_2(f) PERDURE_ROW_8(f, field_c),
#define PERDURE_FULL_4(f) PERDURE_FULL_3(f) PERDURE_ROW_8(f, field_d),
#define PERDURE_FULL_5(f) PERDURE_FULL_4(f) PERDURE_ROW_8(f, field_e),
#define PERDURE_FULL_6(f) PERDURE_FULL_5(f) PERDURE_ROW_8(f, field_f),
#define PERDURE_FULL_7(f) PERDURE_FULL_6(f) PERDURE_ROW_8(f, field_g),

#define PERDURE_FIELDS(f, rows, rest) PERDURE_FULL_##rows(f) PERDURE_ROW_##rest(f, last)

#define PERDURE_ARITY(rows, rest)                                                                           \
  template <>                                                                                               \
  struct Arity<8 * rows + rest> {                                                                           \
    template <class T, class... Next>                                                                       \
    static constexpr bool accepts = requires { T{PERDURE_FIELDS(PERDURE_BRACES, rows, rest), Next{}...}; }; \
    template <class T>                                                                                      \
    static auto list(T& object) {                                                                           \
      [[maybe_unused]] auto& [PERDURE_FIELDS(PERDURE_NAME, rows, rest)] = object;                           \
      return List<PERDURE_FIELDS(PERDURE_TYPE, rows, rest)>{};                                              \
    }                                                                                                       \
  };

#define PERDURE_ARITIES(rows)                                                                 \
  PERDURE_ARITY(rows, 1) PERDURE_ARITY(rows, 2) PERDURE_ARITY(rows, 3) PERDURE_ARITY(rows, 4) \
  PERDURE_ARITY(rows, 5) PERDURE_ARITY(rows, 6) PERDURE_ARITY(rows, 7) PERDURE_ARITY(rows, 8)

PERDURE_ARITIES(0) PERDURE_ARITIES(1) PERDURE_ARITIES(2) PERDURE_ARITIES(3)
PERDURE_ARITIES(4) PERDURE_ARITIES(5) PERDURE_ARITIES(6) PERDURE_ARITIES(7)
// NOLINTEND(bugprone-macro-parentheses)

#undef PERDURE_BRACES
#undef PERDURE_NAME
#undef PERDURE_TYPE
#undef PERDURE_ROW_1
#undef PERDURE_ROW_2
#undef PERDURE_ROW_3
#undef PERDURE_ROW_4
#undef PERDURE_ROW_5
#undef PERDURE_ROW_6
#undef PERDURE_ROW_7
#undef PERDURE_ROW_8
#undef PERDURE_FULL_0
#undef PERDURE_FULL_1
#undef PERDURE_FULL_2
#undef PERDURE_FULL_3
#undef PERDURE_FULL_4
#undef PERDURE_FULL_5
#undef PERDURE_FULL_6
#undef PERDURE_FULL_7
#undef PERDURE_FIELDS
#undef PERDURE_ARITY
#undef PERDURE_ARITIES
// clang-format on

}  // namespace perdure::detail::fields
