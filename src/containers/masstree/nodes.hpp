#pragma once

// The stored form of `perdure::Map`: a trie of B+ trees, each a layer that is keyed by one 8-byte slice.
//
// Invariants:
//  1. A node's version is odd while it changes in a way that could mislead a reader. A reader takes an
//     even version, reads, and trusts what it read only if the version is still the same.
//  2. Two changes need no new version, since each is one store: an insert into a free slot, and a new
//     value of the same shape.
//  3. A change to the range of keys that a node covers changes its parent's version too, and no such
//     change ends in one node before it has begun in all. A reader checks the parent after it has taken
//     the child's version, so nodes need no parent or sibling pointers, and a split dirties few lines.
//  4. Writers lock from parent to child and from left to right, and check each version before they go on.
//  5. Entries with the same slice are in the same leaf.
//  6. Unlinked blocks are retired, and so stay readable while any thread that saw them is pinned.
//  7. Every change is complete when its section ends, so a checkpoint sees no odd version. Locks are not
//     declared: one that is stored by chance holds an old token, and is void.

#include <array>
#include <atomic>
#include <cstdint>
#include <string_view>

#include "base/threads.hpp"
#include "containers/masstree/key.hpp"
#include "containers/masstree/permutation.hpp"
#include "heap/container_list.hpp"
#include "heap/layout.hpp"

namespace perdure::masstree {

using detail::Offset;

/// A field that readers load while a writer may store it. The ordering makes invariant 1 hold without
/// fences, and is free on x86-64.
template <class T>
class Shared {
 public:
  [[nodiscard]] T get() const { return value_.load(std::memory_order_acquire); }
  void set(T value) { value_.store(value, std::memory_order_release); }
  std::atomic<T>& atomic() { return value_; }

 private:
  std::atomic<T> value_;
};

struct Latch {
  Shared<std::uint32_t> version;
  std::atomic<std::uint32_t> lock;  ///< Held if it equals the heap's lock token.

  [[nodiscard]] std::uint32_t stable_version() const {
    std::uint32_t seen = version.get();
    for (Backoff backoff; seen % 2 != 0; seen = version.get()) [[unlikely]] {
      backoff.wait();
    }
    return seen;
  }
};

/// A node's offset, with 1 added for a leaf. Offsets, so that the heap can map anywhere.
using NodeRef = std::uint64_t;
constexpr bool is_leaf(NodeRef node) { return (node & 1) != 0; }
constexpr Offset offset_of(NodeRef node) { return node & ~NodeRef{1}; }
constexpr NodeRef leaf_ref(Offset leaf) { return leaf | 1; }

/// What a leaf's slot holds.
struct Entry {
  /// `content` is the size of a value that is in `word` itself, or one of these.
  static constexpr std::uint8_t max_inline_bytes = 8;
  static constexpr std::uint8_t record = 9;
  static constexpr std::uint8_t layer = 10;

  LayerKey key;
  std::uint8_t content;
  std::uint64_t word;  ///< The value's bytes, a record's offset, or the root of the next layer.

  [[nodiscard]] std::uint8_t shape() const { return static_cast<std::uint8_t>(content << 4 | key.length); }
};

struct alignas(line_bytes) PlainLeafFields {
  static constexpr bool is_logged = false;

  Latch latch;
  Shared<std::uint64_t> order_bits;
  std::array<Shared<std::uint8_t>, 16> shapes;
  std::array<Shared<Slice>, leaf_width> slices;
  std::array<Shared<std::uint64_t>, leaf_width> words;
};

/// On `incll`. leaf_log.hpp explains its logs. No value is in its slot, and each record's block starts with
/// the header of a free list.
struct alignas(line_bytes) LoggedLeafFields {
  static constexpr bool is_logged = true;

  Latch latch;
  Shared<std::uint64_t> order_bits;
  Shared<std::uint64_t> saved_order;
  Shared<std::uint64_t> order_epoch;  ///< The epoch that began with `saved_order`, or 0.
  Shared<std::uint64_t> era;          ///< What the value logs have no room for: their epochs' high bits.
  Shared<std::uint64_t> whole_epoch;  ///< The last epoch in which the leaf was new, or was logged whole.
  std::array<Shared<std::uint8_t>, 16> shapes;
  std::array<Shared<Slice>, leaf_width> slices;
  alignas(line_bytes) Shared<std::uint64_t> low_log;
  std::array<Shared<std::uint64_t>, leaf_width> words;
  Shared<std::uint64_t> high_log;
};

template <class Fields>
struct BasicLeaf : Fields {
  using Fields::order_bits;
  using Fields::shapes;
  using Fields::slices;
  using Fields::words;

  [[nodiscard]] Permutation order() const { return Permutation(order_bits.get()); }

  [[nodiscard]] Entry entry(unsigned slot) const {
    const std::uint8_t shape = shapes[slot].get();
    return {{slices[slot].get(), static_cast<std::uint8_t>(shape & 15)},
            static_cast<std::uint8_t>(shape >> 4),
            words[slot].get()};
  }

  void set_entry(unsigned slot, const Entry& entry) {
    slices[slot].set(entry.key.slice);
    shapes[slot].set(entry.shape());
    words[slot].set(entry.word);
  }

  /// The rank of the first entry whose slice is not less than `slice`. Has no branch to mispredict.
  [[nodiscard]] unsigned lower_bound(Permutation order, Slice slice) const {
    unsigned rank = 0;
#pragma GCC unroll 4
    for (unsigned step = 8; step != 0; step /= 2) {
      const unsigned probe = rank + step - 1;
      const unsigned is_less = static_cast<unsigned>(probe < order.size()) &
                               static_cast<unsigned>(slices[order.slot(probe)].get() < slice);
      rank += step & -is_less;
    }
    return rank;
  }
};

using PlainLeaf = BasicLeaf<PlainLeafFields>;
using LoggedLeaf = BasicLeaf<LoggedLeafFields>;
static_assert(sizeof(PlainLeaf) == 4 * line_bytes && sizeof(LoggedLeaf) == 5 * line_bytes);

inline constexpr unsigned inner_width = 32;

/// Child i holds the slices above `bounds[i - 1]`, up to and with `bounds[i]`. Unused bounds are
/// `max_slice`, so a search needs no count.
struct alignas(line_bytes) Inner {
  Latch latch;
  std::array<Shared<Slice>, inner_width - 1> bounds;
  std::array<Shared<NodeRef>, inner_width> children;

  /// In two steps, each of loads that do not wait for each other. A binary search would take five.
  [[nodiscard]] unsigned child_index(Slice slice) const {
    constexpr std::size_t group_width = 8;
    std::size_t groups = 0;
#pragma GCC unroll 3
    for (std::size_t end = group_width; end < inner_width; end += group_width)
      groups += bounds[end - 1].get() < slice ? 1 : 0;
    const Shared<Slice>* const group = &bounds[groups * group_width];
    std::size_t index = groups * group_width;
#pragma GCC unroll 7
    for (std::size_t at = 0; at < group_width - 1; ++at) index += group[at].get() < slice ? 1 : 0;
    return static_cast<unsigned>(index);
  }

  [[nodiscard]] unsigned child_count() const { return child_index(max_slice) + 1; }
};
static_assert(sizeof(Inner) == 8 * line_bytes);

/// A value that does not fit in its slot, or whose key does not. The key's tail follows, and then, at a
/// multiple of 8, the value. Only a value of up to 8 bytes ever changes, by one store, and none on `incll`.
struct Record {
  std::uint64_t value_bytes : 31;
  std::uint64_t key_bytes : 17;
  /// The key's last bytes: all past the slice of the layer that the record was made for. A record moves to
  /// deeper layers unchanged.
  std::uint64_t tail_bytes : 16;

  static constexpr std::uint64_t value_offset(std::uint64_t tail_size) {
    return word_bytes + align_up(tail_size, word_bytes);
  }
  static constexpr std::uint64_t stored_bytes(std::uint64_t tail_size, std::uint64_t value_size) {
    return value_offset(tail_size) + std::max<std::uint64_t>(value_size, word_bytes);
  }

  /// The key from byte `start` on.
  [[nodiscard]] std::string_view key_from(std::size_t start) const {
    const std::size_t size = key_bytes - start;
    return {reinterpret_cast<const char*>(this + 1) + tail_bytes - size, size};
  }

  [[nodiscard]] bool has_small_value() const { return value_bytes <= word_bytes; }
  [[nodiscard]] char* value() { return reinterpret_cast<char*>(this) + value_offset(tail_bytes); }
  [[nodiscard]] Shared<std::uint64_t>& small_value() {
    return *reinterpret_cast<Shared<std::uint64_t>*>(value());
  }
};
static_assert(sizeof(Record) == word_bytes);

struct Header {
  static constexpr detail::ContainerType type = detail::ContainerType::map;
  static constexpr std::uint32_t layout_version = 1;
  static constexpr std::string_view noun = "map";

  detail::ContainerLink link;
  Latch latch;  ///< Stands in as the root's parent.
  Shared<NodeRef> root;
  detail::ShardedCounter<8> size;
};

}  // namespace perdure::masstree
