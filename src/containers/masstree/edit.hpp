#pragma once

// What all changes to a Masstree share. Callers are pinned, and in a section.

#include <span>
#include <utility>
#include <vector>

#include "containers/masstree/tree.hpp"
#include "heap/new_block.hpp"

namespace perdure::masstree {

/// A tree, and the thread that changes it.
class Editor : public Tree {
 public:
  Editor(const Tree& tree, detail::ThreadState& thread) : Tree(tree), thread_(thread) {}

  template <class T>
  void declare(const T& object) const {
    core().declare(thread_, object);
  }

  template <class T>
  void set(Shared<T>& field, std::type_identity_t<T> value) const {
    declare(field);
    field.set(value);
  }

  [[nodiscard]] detail::NewBlock new_block(std::uint64_t size_bytes, std::uint64_t alignment) const {
    return {core(), thread_, detail::Space::container, size_bytes, alignment};
  }

  template <class Node>
  [[nodiscard]] detail::NewBlock new_node() const {
    detail::NewBlock block = new_block(sizeof(Node), alignof(Node));
    std::memset(block.data(), 0, sizeof(Node));
    return block;
  }

  /// A leaf with these entries, which are in order.
  [[nodiscard]] detail::NewBlock new_leaf(std::span<const Entry> entries) const {
    detail::NewBlock block = new_node<Leaf>();
    Leaf& node = leaf(block.offset());
    for (unsigned slot = 0; slot < entries.size(); ++slot) node.set_entry(slot, entries[slot]);
    node.order_bits.set(Permutation::sorted(static_cast<unsigned>(entries.size())).bits());
    return block;
  }

  /// Into a locked leaf that has room.
  void insert(Leaf& node, unsigned rank, const Entry& entry) const {
    const Permutation order = node.order();
    const unsigned slot = order.first_free_slot();
    declare(node.shapes[slot]);
    declare(node.slices[slot]);
    declare(node.words[slot]);
    node.set_entry(slot, entry);
    set(node.order_bits, order.inserted(rank).bits());
  }

  /// Before a node's first change. A rollback is a change too, so it moves the version on, and never back.
  void guard_rollback(Latch& latch) const {
    if (!thread_.can_abort) return;
    constexpr auto advance = [](void* object) noexcept {
      Shared<std::uint32_t>& version = static_cast<Latch*>(object)->version;
      version.set(version.get() + 1);
    };
    thread_.declare_unrestored(core().region().offset_of(&latch), sizeof latch);
    thread_.guard_rollback({&latch, advance, advance});
  }

  void retire(Offset block) const { core().reclaimer().retire(thread_, block); }

  void count_keys(std::int64_t added) const {
    std::atomic<std::uint64_t>& shard = header().size.shard_for(thread_.index);
    declare(shard);
    shard.fetch_add(static_cast<std::uint64_t>(added), std::memory_order_relaxed);
  }

 private:
  detail::ThreadState& thread_;
};

/// Holds a node's write lock.
class NodeLock {
 public:
  NodeLock(const Editor& editor, Latch& latch) : editor_(editor), latch_(&latch) {
    editor.guard_rollback(latch);
    const std::uint32_t token = editor.core().lock_token();
    std::uint32_t before = latch.lock.exchange(token, std::memory_order_acquire);
    for (Backoff backoff; before == token; before = latch.lock.exchange(token, std::memory_order_acquire))
        [[unlikely]] {
      while (latch.lock.load(std::memory_order_relaxed) == token) backoff.wait();
    }
    if (before != 0) [[unlikely]] {
      editor.declare(latch);  // A lock from before the restart: clear it on the disk too.
    }
  }
  NodeLock(NodeLock&& other) noexcept
      : editor_(other.editor_),
        latch_(std::exchange(other.latch_, nullptr)),
        is_changing_(other.is_changing_) {}
  NodeLock(const NodeLock&) = delete;
  NodeLock& operator=(const NodeLock&) = delete;
  NodeLock& operator=(NodeLock&&) = delete;

  ~NodeLock() {
    if (latch_ == nullptr) return;
    if (is_changing_) latch_->version.set(latch_->version.get() + 1);
    latch_->lock.store(0, std::memory_order_release);
  }

  [[nodiscard]] bool has_version(std::uint32_t version) const { return latch_->version.get() == version; }

  /// Turns readers away until the lock is released.
  void begin_change() {
    editor_.set(latch_->version, latch_->version.get() + 1);
    is_changing_ = true;
  }

 private:
  const Editor& editor_;
  Latch* latch_;
  bool is_changing_ = false;
};

/// The nodes from a map's root to a key's leaf, through all layers.
class Path {
 public:
  struct Step {
    Link parent;
    Sighting sighting;
    unsigned child = 0;  ///< Of an inner node: the one that the path takes.
  };

  Path() { steps.reserve(usual_depth); }

  void restart() { steps.clear(); }
  void visit(const Link& parent, Sighting node) { steps.push_back({parent, node}); }
  void choose(const Inner& /*inner*/, unsigned child) { steps.back().child = child; }

  [[nodiscard]] bool is_layer_root(std::size_t step) const {
    return step == 0 || is_leaf(steps[step - 1].sighting.node);
  }

  std::vector<Step> steps;

 private:
  static constexpr std::size_t usual_depth = 16;
};

}  // namespace perdure::masstree
