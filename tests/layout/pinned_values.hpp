#pragma once

// Heaps store these values. If one changes, programs can no longer open their own roots.

#include <perdure/perdure.hpp>

#include <list>
#include <map>
#include <queue>
#include <unordered_map>

#include "layout/awkward_types.hpp"

namespace perdure::testing::awkward {

using detail::layout_fingerprint;

__extension__ using Wide = __int128;
enum class Colour : std::uint8_t {};
struct Numbers {
  bool flag;
  char letter;
  short small;
  unsigned count;
  std::int64_t big;
  float ratio;
  double sum;
  Wide wide;
  Colour colour;
};
struct Node {
  int value;
  std::vector<Node, allocator<Node>> children;
  Node* parent;
  ptr<Node> next;
};
struct Library {
  string name;
  std::map<int, string> sorted;
  std::unordered_map<int, double> hashed;
  std::list<std::pair<int, float>> linked;
  std::queue<int> waiting;
  std::variant<int, string> either;
  std::chrono::sys_seconds opened;
};
struct Own {
  Map index;
  mutex lock;
};

// A type without linkage makes compilers insist that each function used for it is defined.
namespace {
struct Internal {
  std::optional<int> maybe;
  std::variant<int, float> either;
};
}  // namespace

static_assert(layout_fingerprint<Internal>() == 0x08aba5ae9f8131c4);
static_assert(layout_fingerprint<int>() == 0x83d33421d255bfe0);
static_assert(layout_fingerprint<Numbers>() == 0xfc96f6fa8f2eeb78);
static_assert(layout_fingerprint<Node>() == 0x71ebc57a0413a259);
static_assert(layout_fingerprint<Library>() == 0x0017799fe6e0d3b3);
static_assert(layout_fingerprint<Own>() == 0xb0a7242229e6049c);
static_assert(layout_fingerprint<WithBase>() == 0x0b473ea2a0b976a0);
static_assert(layout_fingerprint<WithGreedyBase>() == 0x0b473ea2a0b976a0);
static_assert(layout_fingerprint<WithAnonymousUnion>() == 0x0b473ea2a0b976a0);
static_assert(layout_fingerprint<WithAnonymousStruct>() == 0xc7251fcaabdf66a4);
static_assert(layout_fingerprint<WithInitialisedArray>() == 0x731949646ab3bcb8);
static_assert(layout_fingerprint<WithInitialisedExplicitField>() == 0x0b473ea2a0b976a0);
static_assert(layout_fingerprint<WithForwardingField>() == 0x0b473ea2a0b976a0);
static_assert(layout_fingerprint<WithInitialisedReference>() == 0xf72e2d403ef69434);
static_assert(layout_fingerprint<WithFlexibleArray>() == 0x3f15ce0b448828ac);
static_assert(layout_fingerprint<WithInnerZeroLengthArray>() == 0x0b473ea2a0b976a0);
static_assert(layout_fingerprint<With65Fields>() == 0xeeabc9cb328b3f8c);
static_assert(layout_fingerprint<With64Fields<int>>() == 0x69375695eb621084);
static_assert(layout_fingerprint<WithBitFields<int>>() == 0x0490eb01320db622);
static_assert(layout_fingerprint<Packed<int>>() == 0x441023d8eff4acd1);
static_assert(layout_fingerprint<WithHugeArrays<int>>() == 0x96d15a8bb20f923a);
static_assert(layout_fingerprint<WithQualifiers<int>>() == 0xa0efbb8bd8646b57);
static_assert(layout_fingerprint<WithEmptyFields<int>>() == 0x8c451c419413a152);
static_assert(layout_fingerprint<WithAwkwardFields<int>>() == 0xdff8eb1695673165);
static_assert(layout_fingerprint<WithOddPointers<int>>() == 0xe7a9abefca205a0e);
static_assert(layout_fingerprint<WithWrappers<int>>() == 0xac7a5aaac53aac3a);

}  // namespace perdure::testing::awkward
