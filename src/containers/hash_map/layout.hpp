#pragma once

// What a HashMap stores. It is extendible hashing (Fagin and others, 1979): the top bits of a key's hash
// choose a segment through a directory, and a segment is a small table with linear probing.

#include <perdure/mutex.hpp>

#include <array>
#include <atomic>
#include <cstdint>
#include <string_view>

#include "base/prefetch.hpp"
#include "heap/allocator/size_classes.hpp"
#include "heap/container_list.hpp"

namespace perdure::hash_map {

using detail::Offset;
using Hash = std::uint64_t;

/// Followed by the key, and then the value.
struct Record {
  static constexpr std::uint64_t alignment = detail::smallest_block_bytes;

  std::uint32_t key_bytes;
  std::uint32_t value_bytes;

  static constexpr std::uint64_t stored_bytes(std::uint64_t key_size, std::uint64_t value_size) {
    return sizeof(Record) + key_size + value_size;
  }
  [[nodiscard]] std::uint64_t stored_bytes() const { return stored_bytes(key_bytes, value_bytes); }

  [[nodiscard]] char* key_data() { return reinterpret_cast<char*>(this + 1); }
  [[nodiscard]] char* value_data() { return key_data() + key_bytes; }
  [[nodiscard]] std::string_view key() const { return {reinterpret_cast<const char*>(this + 1), key_bytes}; }
  [[nodiscard]] std::string_view value() const { return {key().data() + key_bytes, value_bytes}; }
};

/// A record's offset and the low bits of its key's hash, or all zeros.
class Slot {
 public:
  static constexpr unsigned tag_bits = 20;

  Slot() = default;
  Slot(Offset record, Hash hash) : word_(record / Record::alignment << tag_bits | tag_of(hash)) {}

  static std::uint32_t tag_of(Hash hash) { return hash & ((1U << tag_bits) - 1); }

  [[nodiscard]] Offset record() const { return (word_ >> tag_bits) * Record::alignment; }
  [[nodiscard]] std::uint32_t tag() const { return tag_of(word_); }
  explicit operator bool() const { return word_ != 0; }
  bool operator==(const Slot&) const = default;

 private:
  std::uint64_t word_ = 0;
};

/// The hashes that share their top `depth` bits with `first`.
struct HashRange {
  Hash first = 0;
  std::uint64_t depth = 0;

  [[nodiscard]] Hash last() const { return first | (~Hash{0} >> depth); }
  [[nodiscard]] bool contains(Hash hash) const { return hash >= first && hash <= last(); }

  /// The bit that tells its halves apart.
  [[nodiscard]] Hash middle_bit() const { return Hash{1} << (63 - depth); }
  [[nodiscard]] HashRange lower_half() const { return {first, depth + 1}; }
  [[nodiscard]] HashRange upper_half() const { return {first | middle_bit(), depth + 1}; }

  // These need a depth above 0.
  [[nodiscard]] HashRange buddy() const { return {first ^ (middle_bit() << 1), depth}; }
  [[nodiscard]] HashRange parent() const { return {first & ~(middle_bit() << 1), depth - 1}; }

  bool operator==(const HashRange&) const = default;
};

struct alignas(line_bytes) Segment {
  /// Makes a segment as large as one of the allocator's size classes.
  static constexpr std::uint32_t slot_count = 568;
  using Slots = std::array<Slot, slot_count>;

  /// Guards the rest, and the records.
  mutex lock;
  HashRange range;
  std::uint32_t key_count = 0;
  /// Set once its keys have gone to its buddy.
  std::uint32_t is_merged = 0;
  alignas(line_bytes) Slots slots{};

  static std::uint32_t home_of(std::uint32_t tag) { return tag * slot_count >> Slot::tag_bits; }
  static std::uint32_t after(std::uint32_t index) { return index + 1 == slot_count ? 0 : index + 1; }
  /// How many probes lead from one index to the other.
  static std::uint32_t distance(std::uint32_t from, std::uint32_t to) {
    return to >= from ? to - from : to + slot_count - from;
  }

  [[nodiscard]] bool owns(Hash hash) const { return range.contains(hash) && is_merged == 0; }

  /// The lines that a search starts with. Needs no lock.
  void prefetch(Hash hash) const {
    prefetch_line<Prefetch::to_write>(&lock);
    prefetch_line(&slots[home_of(Slot::tag_of(hash))]);
  }

  /// The first index from the home of `tag` that holds `wanted`, which may be the empty slot.
  [[nodiscard]] std::uint32_t probe(std::uint32_t tag, Slot wanted) const {
    std::uint32_t index = home_of(tag);
    while (slots[index] != wanted) index = after(index);
    return index;
  }

  /// Returns where it went.
  std::uint32_t add(Slot slot) {
    const std::uint32_t index = probe(slot.tag(), {});
    slots[index] = slot;
    ++key_count;
    return index;
  }
};
static_assert(detail::block_bytes_for(sizeof(Segment)) == sizeof(Segment));

/// Where the directory is: 2^depth offsets of segments, in the order of their hashes. One word, so that
/// readers see both parts at once.
class Directory {
 public:
  using Entry = std::atomic<Offset>;
  static constexpr std::uint64_t max_depth = 40;

  Directory() = default;
  Directory(Offset block, std::uint64_t depth) : word_(block | depth) {}

  static std::uint64_t stored_bytes(std::uint64_t depth) {
    return align_up(sizeof(Entry) << depth, line_bytes);
  }

  [[nodiscard]] Offset block() const { return align_down(word_, line_bytes); }
  [[nodiscard]] std::uint64_t depth() const { return word_ % line_bytes; }
  [[nodiscard]] std::uint64_t entry_count() const { return std::uint64_t{1} << depth(); }
  /// In two shifts, since one of 64 is undefined.
  [[nodiscard]] std::uint64_t index_of(Hash hash) const { return hash >> 1 >> (63 - depth()); }

 private:
  std::uint64_t word_ = 0;
};

struct Header {
  static constexpr detail::ContainerType type = detail::ContainerType::hash_map;
  static constexpr std::uint32_t layout_version = 1;
  static constexpr std::string_view noun = "hash map";

  detail::ContainerLink link;
  std::uint64_t seed;
  std::atomic<Directory> directory;

  /// Guards the two counts below, and changes to the directory.
  alignas(line_bytes) mutex directory_lock;
  std::uint64_t segment_count;
  /// The segments that are as deep as the directory. With none, it can be halved.
  std::uint64_t deepest_count;

  detail::ShardedCounter<8> size;
  detail::ShardedCounter<8> memory_bytes;
};

}  // namespace perdure::hash_map
