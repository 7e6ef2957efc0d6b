#pragma once

#include <array>
#include <cstdint>
#include <utility>

#include "base/checksum.hpp"
#include "cli/probe/study/barrier.hpp"

namespace perdure::cli::probe {

/// Objects in the order of their last use, found through a chained hash table. A `Log`, from logs.hpp,
/// carries each load and store of what can change.
class LruList {
 public:
  static constexpr std::size_t bytes_per_object = line_bytes + word_bytes;

  /// Makes as many objects as fit, with keys from 1.
  explicit LruList(MutableBytes memory)
      : objects_(array_in<Object>(memory).first(memory.size() / bytes_per_object)),
        buckets_(array_in<std::uint64_t>(memory.subspan(objects_.size_bytes()))) {
    for (std::uint64_t index = 0; index < objects_.size(); ++index) {
      Object& object = objects_[index];
      object.older = (index + 1) % objects_.size();
      object.newer = (index + objects_.size() - 1) % objects_.size();
      object.key = index;
      if (index != ring) object.chain = std::exchange(bucket_of(index), index);
    }
  }

  [[nodiscard]] std::uint64_t size() const { return objects_.size() - 1; }

  /// Reads an object, and changes nothing.
  template <class Log>
  [[nodiscard]] std::uint64_t peek(std::uint64_t key, const Log& log) const {
    return log.load(objects_[find(key)].data[0]);
  }

  /// Reads an object, and makes it the newest.
  template <class Log>
  std::uint64_t read(std::uint64_t key, Log& log) {
    return log.load(move_to_front(find(key), log).data[0]);
  }

  template <class Log>
  void write(std::uint64_t key, std::uint64_t value, Log& log) {
    log.fill(move_to_front(find(key), log).data, value);
  }

  /// The key used before `key`. 0 stands at both ends.
  [[nodiscard]] std::uint64_t older_than(std::uint64_t key) const { return objects_[key].older; }

 private:
  struct alignas(line_bytes) Object {
    std::uint64_t key;
    std::uint64_t chain;
    std::uint64_t newer;
    std::uint64_t older;
    std::array<std::uint64_t, 4> data;
  };
  /// The object that closes the list into a ring.
  static constexpr std::uint64_t ring = 0;

  [[nodiscard]] std::uint64_t& bucket_of(std::uint64_t key) const {
    return buckets_[checksum(bytes_of(key)) % buckets_.size()];
  }

  [[nodiscard]] std::uint64_t find(std::uint64_t key) const {
    std::uint64_t index = bucket_of(key);
    while (objects_[index].key != key) index = objects_[index].chain;
    return index;
  }

  template <class Log>
  Object& move_to_front(std::uint64_t index, Log& log) {
    const auto link = [&](std::uint64_t newer, std::uint64_t older) {
      log.fill({&objects_[newer].older, 1}, older);
      log.fill({&objects_[older].newer, 1}, newer);
    };
    Object& object = objects_[index];
    link(log.load(object.newer), log.load(object.older));
    link(index, log.load(objects_[ring].older));
    link(ring, index);
    return object;
  }

  std::span<Object> objects_;
  std::span<std::uint64_t> buckets_;
};

}  // namespace perdure::cli::probe
