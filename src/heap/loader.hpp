#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

#include "heap/region.hpp"

namespace perdure::detail {

/// Brings a heap's stored chunks into memory: each on its first use, and the rest in the background.
/// Any thread may call any member but `start`.
class Loader {
 public:
  /// Fills a zeroed chunk with its verified content, or throws. Threads call it at once.
  using ReadChunk = std::function<void(std::uint64_t chunk, MutableBytes memory)>;

  /// Until `start`, there is nothing to load.
  Loader() = default;
  Loader(const Loader&) = delete;
  Loader& operator=(const Loader&) = delete;
  ~Loader();

  /// Takes on every chunk that holds blocks. Chunk 0 is in memory already. `read` is destroyed when the
  /// last chunk is in.
  void start(const Region& region, ReadChunk read);
  void finish_in_background();

  [[nodiscard]] bool is_complete() const { return missing_count_.load(std::memory_order_acquire) == 0; }
  /// It also ends with chunks missing, if they are damaged.
  [[nodiscard]] bool is_running() const { return is_running_.load() && !is_complete(); }
  [[nodiscard]] bool is_loaded(std::uint64_t chunk) const {
    return chunk >= states_.size() || states_[chunk].load(std::memory_order_acquire) == State::ready;
  }

  /// Call before reading stored memory. One load, once everything is in. Throws on damage.
  void require(Offset offset) {
    if (!is_complete() && !is_loaded(chunk_of(offset))) [[unlikely]] {
      settle(chunk_of(offset), true);
    }
  }
  void require(Offset offset, std::uint64_t size_bytes) {
    if (is_complete()) return;
    for (Offset at = align_down(offset, chunk_bytes); at < offset + size_bytes; at += chunk_bytes)
      require(at);
  }
  void require_all() { require(0, states_.size() * chunk_bytes); }

  /// Gives up a chunk whose content is no longer wanted. No load writes to it after this.
  void abandon(std::uint64_t chunk) {
    if (!is_loaded(chunk)) settle(chunk, false);
  }

 private:
  enum class State : std::uint8_t { ready, missing, loading };

  void settle(std::uint64_t chunk, bool wants_content);
  void load_the_rest();

  std::atomic<std::uint64_t> missing_count_ = 0;
  std::vector<std::atomic<State>> states_;
  const Region* region_ = nullptr;
  ReadChunk read_;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::atomic<bool> is_running_ = false;
  std::atomic<bool> is_stopping_ = false;
  std::thread background_;
};

}  // namespace perdure::detail
