#pragma once

// Legal types that a structured binding cannot take apart, or that make their fields hard to count.

#include <perdure/allocator.hpp>

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <tuple>
#include <utility>
#include <vector>

namespace perdure::testing::awkward {

struct Empty {};
struct Base {
  int first;
};
struct NoDefault {
  NoDefault(int initial) : value(initial) {}
  int value;
};
struct ExplicitDefault {
  explicit ExplicitDefault() = default;
  int value;
};
struct TakesAnything {
  TakesAnything() = default;
  template <class T>
  constexpr TakesAnything(T source) : value(source.only_some_types_have_this) {}
  int value;
};
struct ForwardsAnything {
  ForwardsAnything() = default;
  template <class T>
  constexpr ForwardsAnything(T&& source)  // NOLINT(bugprone-forwarding-reference-overload): the point
      : value(source.only_some_types_have_this) {}
  int value;
};
struct Immovable {
  Immovable() = default;
  Immovable(Immovable&&) = delete;
  int value;
};
class Guarded {
 protected:
  Guarded() = default;
  ~Guarded() = default;
};
union Either {
  int number;
  float fraction;
};
struct NeverDefined;
inline int outside = 0;

struct WithBase : Base {
  int second;
};
struct WithOnlyABase : Base {};
struct WithEmptyBase : Empty {
  int value;
};
struct WithImmovableBase : Immovable {
  int second;
};
struct WithGuardedBase : Guarded {
  int value;
};
struct WithGreedyBase : TakesAnything {
  int second;
};
struct WithForwardingBase : ForwardsAnything {
  int second;
};
class WithPrivateField {
 public:
  [[nodiscard]] int sum() const { return shown + hidden_; }
  int shown;

 private:
  int hidden_;
};
struct WithAnonymousUnion {
  int tag;
  union {
    int number;
    float fraction;
  };
};
struct WithConstructorlessField {
  int first;
  NoDefault second;
};
struct WithInitialisedField {
  int first;
  NoDefault second = 1;
  int third;
};
struct WithInitialisedArray {
  int first;
  NoDefault rest[3] = {1, 2, 3};
};
struct WithExplicitField {
  int first;
  ExplicitDefault second;
};
struct WithInitialisedExplicitField {
  int first;
  ExplicitDefault second = ExplicitDefault();
};
struct WithGreedyField {
  int first;
  TakesAnything second;
};
struct WithForwardingField {
  int first;
  ForwardsAnything second;
};
struct WithReference {
  int first;
  int& second;
};
struct WithInitialisedReference {
  int first;
  int& second = outside;
};
struct TupleLike {
  int first;
  int second;
};
struct With65Fields {
  char a0, a1, a2, a3, a4, a5, a6, a7, b0, b1, b2, b3, b4, b5, b6, b7, c0, c1, c2, c3, c4, c5, c6, c7;
  char d0, d1, d2, d3, d4, d5, d6, d7, e0, e1, e2, e3, e4, e5, e6, e7, f0, f1, f2, f3, f4, f5, f6, f7;
  char g0, g1, g2, g3, g4, g5, g6, g7, h0, h1, h2, h3, h4, h5, h6, h7, last;
};

// Extensions that C programs use.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wpedantic"
struct WithAnonymousStruct {
  int tag;
  struct {
    int x, y;
  };
};
struct WithFlexibleArray {
  int length;
  char text[];
};
struct WithZeroLengthArray {
  int length;
  char text[0];
};
struct WithInnerZeroLengthArray {
  int before;
  char marker[0];
  int after;
};
#pragma GCC diagnostic pop

// The fields of those below can be seen all the same.

template <class Last>
struct With64Fields {
  char a0, a1, a2, a3, a4, a5, a6, a7, b0, b1, b2, b3, b4, b5, b6, b7, c0, c1, c2, c3, c4, c5, c6, c7;
  char d0, d1, d2, d3, d4, d5, d6, d7, e0, e1, e2, e3, e4, e5, e6, e7, f0, f1, f2, f3, f4, f5, f6, f7;
  char g0, g1, g2, g3, g4, g5, g6, g7, h0, h1, h2, h3, h4, h5, h6;
  Last last;
};
template <class Last>
struct WithBitFields {
  unsigned low : 3;
  unsigned : 2;
  std::int64_t wide : 40;
  bool flag : 1;
  Last last;
};
template <class Last>
struct [[gnu::packed]] Packed {
  char tag;
  std::uint64_t wide;
  short pair[2];
  Last last;
};
template <class Last>
struct WithHugeArrays {
  char bytes[std::size_t{1} << 30];
  std::array<std::atomic<int>, 1 << 24> counters;
  string names[1 << 20];
  Last last;
};
template <class Last>
struct WithQualifiers {
  const int fixed = 1;
  mutable int cache;
  volatile int flag;
  static int shared;
  Last last;
};
template <class Last>
struct WithEmptyFields {
  Empty first;
  [[no_unique_address]] Empty second;
  std::array<int, 0> none;
  Last last;
};
template <class Last>
struct WithAwkwardFields {
  WithAnonymousUnion first;
  WithBase second;
  Either third[2];
  Immovable fourth;
  Last last;
};
template <class Last>
struct WithOddPointers {
  NeverDefined* declared;
  void* untyped;
  int (*function)(int);
  int (*unbounded)[];
  int Base::* member;
  std::pair<int, NeverDefined>* not_instantiable;
  Last last;
};
template <class Last>
struct WithWrappers {
  std::optional<int> first;
  std::tuple<int> second;
  std::optional<Base> third;
  Last last;
};

}  // namespace perdure::testing::awkward

template <>
struct std::tuple_size<perdure::testing::awkward::TupleLike> : std::integral_constant<std::size_t, 3> {};
