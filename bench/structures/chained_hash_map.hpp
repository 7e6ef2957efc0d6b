#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

#include "harness/random.hpp"
#include "structures/access.hpp"

namespace perdure::bench {

/// A fixed array of chains. An insert declares one pointer.
template <class Value>
class ChainedHashMap {
 public:
  template <class Access>
  ChainedHashMap(Access& access, std::uint64_t expected_keys)
      : bucket_count_(std::bit_ceil(expected_keys)),
        buckets_(static_cast<Bucket*>(access.allocate(bucket_count_ * sizeof(Bucket)))) {
    std::fill_n(buckets_, bucket_count_, Bucket{});
  }

  template <class Access>
  bool insert(Access& access, std::uint64_t key, const Value& value) {
    if (find(access, key) != nullptr) return false;
    Node*& first = buckets_[bucket_of(key)].first;
    store(access, first, create<Node>(access, key, first, value));
    return true;
  }

  template <class Access>
  Value* find(Access& /*access*/, std::uint64_t key) const {
    for (Node* node = buckets_[bucket_of(key)].first; node != nullptr; node = node->next) {
      if (node->key == key) return &node->value;
    }
    return nullptr;
  }

  template <class Visit>
  void check(Visit visit) const {
    PlainReads reads;
    for (std::uint64_t bucket = 0; bucket < bucket_count_; ++bucket) {
      for (const Node* node = buckets_[bucket].first; node != nullptr; node = node->next) {
        require_sound(find(reads, node->key) == &node->value, "a key is in the wrong chain, or there twice");
        visit(node->key, node->value);
      }
    }
  }

 private:
  struct Node {
    std::uint64_t key;
    Node* next;
    Value value;
  };

  struct Bucket {
    Node* first = nullptr;
  };

  [[nodiscard]] std::uint64_t bucket_of(std::uint64_t key) const {
    return scramble(key) & (bucket_count_ - 1);
  }

  std::uint64_t bucket_count_;
  Bucket* buckets_;
};

}  // namespace perdure::bench
