#pragma once

#include <perdure/heap.hpp>

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>

#include "heap/allocator/allocator.hpp"
#include "heap/container_list.hpp"
#include "heap/engines/checkpoint/engine.hpp"
#include "heap/gate.hpp"
#include "heap/loader.hpp"
#include "heap/reclaimer.hpp"
#include "heap/region.hpp"
#include "heap/roots.hpp"

namespace perdure::detail {

/// An open heap: its memory, its allocator and its engine. `Heap` and the containers are faces of this.
class HeapCore {
 public:
  enum class Purpose {
    use,
    /// Read-only, at any address, and with nothing loaded. Plain pointers in it must not be followed.
    inspect,
  };

  HeapCore(const std::filesystem::path& path, const Options& options, Purpose purpose = Purpose::use);
  HeapCore(const HeapCore&) = delete;
  HeapCore& operator=(const HeapCore&) = delete;
  ~HeapCore();

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] std::byte* base() const { return base_; }
  [[nodiscard]] Region& region() const { return *region_; }
  Loader& loader() { return loader_; }
  ThreadStates& threads() { return threads_; }
  Gate& gate() { return gate_; }
  Allocator& allocator() { return allocator_; }
  Reclaimer& reclaimer() { return reclaimer_; }
  RootDirectory& roots() { return roots_; }
  ContainerList& containers() { return containers_; }

  /// What a held lock stores. It is never 0, and differs from any that an earlier opening stored.
  [[nodiscard]] std::uint32_t lock_token() const { return lock_token_; }

  /// The stored object at `offset`, loaded if need be.
  template <class T>
  T& at(Offset offset) {
    loader_.require(offset);
    return *reinterpret_cast<T*>(base_ + offset);
  }

  /// For Perdure's own structures, inside a section.
  template <class T>
  void declare(ThreadState& thread, const T& object) const noexcept {
    thread.dirty.add(static_cast<Offset>(reinterpret_cast<const std::byte*>(&object) - base_), sizeof object);
  }
  /// Before any use of the shared structure at `offset`, reads included. A concurrent transaction locks it
  /// to its end, or throws a conflict. For all others this is one load.
  void isolate(ThreadState& /*thread*/, Offset /*offset*/) {}
  /// For `will_write`: any range, inside a section or not.
  void declare_range(Offset offset, std::uint64_t size_bytes) noexcept;

  /// Inside a section. Throws `std::bad_alloc` if the heap is full.
  Offset allocate(ThreadState& thread, Space space, std::uint64_t size_bytes, std::uint64_t alignment);

  /// Throws unless `block` is the start of a block that the program allocated here.
  void require_own_block(const void* block) const;

  void require_writable() const {
    if (options_.readonly || (engine_ && engine_->has_failed())) [[unlikely]] {
      refuse_write();
    }
  }
  [[nodiscard]] bool is_readonly() const { return options_.readonly; }
  [[nodiscard]] bool is_inherited() const;
  [[nodiscard]] bool is_in_section() { return threads_.mine().section_depth != 0; }
  void require_no_section(std::string_view call);

  void enter_section(ThreadState& thread) noexcept {
    if (explores_crashes_) [[unlikely]] {
      offer_checkpoint(thread);
    }
    gate_.enter(thread);
  }

  bool try_enter_section(ThreadState& thread) noexcept {
    if (explores_crashes_) [[unlikely]] {
      offer_checkpoint(thread);
    }
    return gate_.try_enter(thread);
  }

  void sync();
  void compact(Progress progress);
  void backup(const std::filesystem::path& destination, Progress progress);
  /// Makes everything durable. Only destruction may follow.
  void close();
  [[nodiscard]] Stats stats() const;

  /// The files as they were opened. Only for `Purpose::inspect`, and only once.
  std::shared_ptr<const checkpoint::Snapshot> take_snapshot() { return std::move(snapshot_); }

 private:
  std::shared_ptr<const checkpoint::Snapshot> open_snapshot();
  void load_stored_chunks(Purpose purpose);
  [[noreturn]] void refuse_write() const;
  void offer_checkpoint(ThreadState& thread) noexcept;

  Options options_;
  std::string path_;
  std::filesystem::path absolute_path_;
  unsigned opened_at_depth_;
  track::TrackerChoice tracker_;
  std::unique_ptr<HeapDirectory> directory_;  ///< Null with `durability=none`.
  std::shared_ptr<const checkpoint::Snapshot> snapshot_;
  std::unique_ptr<Region> region_;
  Stats stats_at_open_;

  alignas(line_bytes) std::byte* base_;
  std::uint32_t lock_token_;
  bool explores_crashes_;
  Loader loader_;
  ChunkEvents events_;
  ThreadStates threads_;
  Gate gate_;
  Allocator allocator_;
  Reclaimer reclaimer_;
  RootDirectory roots_;
  ContainerList containers_;
  /// Null if `readonly` or `durability=none`. Last, since its threads use the rest.
  alignas(line_bytes) std::unique_ptr<checkpoint::Engine> engine_;
};

/// A section that the library opens for one call.
class WriteScope {
 public:
  /// For destructors, which must work on a heap that has failed. Check `is_readonly` first.
  struct Unchecked {};

  /// A section that was open before the disk failed may finish, so that what it leaves in memory is whole.
  explicit WriteScope(HeapCore& core) : thread(core.threads().mine()) {
    if (thread.section_depth == 0) core.require_writable();
    core.enter_section(thread);
  }
  WriteScope(HeapCore& core, Unchecked /*unused*/) : thread(core.threads().mine()) {
    core.enter_section(thread);
  }
  WriteScope(const WriteScope&) = delete;
  WriteScope& operator=(const WriteScope&) = delete;
  ~WriteScope() { Gate::leave(thread); }

  ThreadState& thread;
};

/// Throws the error for an address that should lie in an open heap, and does not.
[[noreturn]] void fail_outside_heap(std::string_view what);

/// The open heap that `address` lies in. `what` names the thing there, for the error.
inline HeapCore& heap_of(const void* address, std::string_view what) {
  HeapCore* const core = heap_near(address);
  if (core == nullptr) fail_outside_heap(what);
  return *core;
}

}  // namespace perdure::detail
