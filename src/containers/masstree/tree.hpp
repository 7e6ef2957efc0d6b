#pragma once

// Finding things in a Masstree, without locks. Callers are pinned.

#include <cstdint>
#include <string_view>

#include "base/prefetch.hpp"
#include "containers/masstree/leaf_log.hpp"
#include "heap/core.hpp"
#include "heap/engines/incll/free_lists.hpp"

namespace perdure::masstree {

/// What a latch belongs to.
enum class Holder : std::uint8_t { header, inner, leaf };

/// What points at a node: the map's header, an inner node, or a leaf of the layer above.
struct Link {
  Latch* latch;
  std::uint32_t version;
  Holder holder;
  Shared<std::uint64_t>* field;

  [[nodiscard]] bool is_current() const { return latch->version.get() == version; }
};

/// A node as a reader found it.
struct Sighting {
  NodeRef node;
  std::uint32_t version;
};

/// Where a key is, or would go. All of it was true at one moment.
template <class Leaf>
struct Place {
  Leaf* leaf;
  std::uint32_t version;
  Permutation order{0};
  unsigned rank;
  std::size_t depth_bytes;  ///< How much of the key the layers above have used.
  /// The entry at `rank` has the key's slice and length. If the key continues, it may still be another's.
  bool has_entry;
  Entry entry;

  [[nodiscard]] unsigned slot() const { return order.slot(rank); }
};

/// For searches that need nothing but their result.
struct IgnorePath {
  void restart() const {}
  void visit(const Link& /*parent*/, Sighting /*node*/) const {}
  void choose(const Inner& /*inner*/, unsigned /*child*/) const {}
};

template <class Node>
void prefetch(const Node& node) {
#pragma GCC unroll 8
  for (std::size_t at = 0; at < sizeof node; at += line_bytes)
    prefetch_line(reinterpret_cast<const char*>(&node) + at);
}

/// One call's view of a map. Its heap's engine decides what its leaves are.
template <class Leaf>
class Tree {
 public:
  /// What a record's block has before it.
  static constexpr std::uint64_t record_header_bytes =
      Leaf::is_logged ? detail::incll::FreeLists::header_bytes : 0;

  Tree(detail::HeapCore& core, Header& header) : core_(core), header_(header) {}

  [[nodiscard]] detail::HeapCore& core() const { return core_; }
  [[nodiscard]] Header& header() const { return header_; }
  [[nodiscard]] Inner& inner(NodeRef node) const { return core_.at<Inner>(node); }

  [[nodiscard]] Leaf& leaf(NodeRef node) const { return repaired(core_.at<Leaf>(offset_of(node))); }
  [[nodiscard]] Latch& latch(NodeRef node) const {
    return is_leaf(node) ? leaf(node).latch : inner(node).latch;
  }

  [[nodiscard]] std::uint64_t size() const {
    if constexpr (!Leaf::is_logged) return header_.size.sum();
    return header_.size.sum([&](const auto* cell) { return core_.in_line_logs()->value_of(cell, 1); });
  }

  /// The key's tail is loaded with it, since it lies in the same chunk.
  [[nodiscard]] Record& record(const Entry& entry) const { return core_.at<Record>(entry.word); }

  [[nodiscard]] Link top() const {
    return {&header_.latch, header_.latch.stable_version(), Holder::header, &header_.root};
  }

  /// Walks one layer, from the node that `link` points at to the leaf for `slice`. Returns false if a
  /// writer got in the way.
  template <class Path>
  [[gnu::always_inline]] bool descend(Link link, Slice slice, Sighting& found, Path& path) const {
    while (true) {
      const NodeRef node = link.field->get();
      if (!link.is_current()) return false;
      // Fetching a node's lines together makes it cost one miss, and not one for each step of the search.
      if (is_leaf(node)) {
        Leaf& next = core_.at<Leaf>(offset_of(node));
        prefetch(next);
        found = {node, repaired(next).latch.stable_version()};
        path.visit(link, found);
        return link.is_current();
      }
      Inner& next = inner(node);
      prefetch(next);
      const std::uint32_t version = next.latch.stable_version();
      if (!link.is_current()) return false;
      path.visit(link, {node, version});
      const unsigned child = next.child_index(slice);
      path.choose(next, child);
      link = {&next.latch, version, Holder::inner, &next.children[child]};
    }
  }

  template <class Path>
  [[gnu::always_inline]] Place<Leaf> locate(std::string_view key, Path& path) const {
    Place<Leaf> place;
    while (!try_locate(key, place, path)) [[unlikely]] {
      path.restart();
    }
    return place;
  }

  [[gnu::always_inline]] Place<Leaf> locate(std::string_view key) const {
    const IgnorePath path;
    return locate(key, path);
  }

  /// Whether the entry that `locate(key)` found is this key's.
  [[nodiscard]] bool holds(const Place<Leaf>& place, std::string_view key) const {
    if (!place.has_entry || place.entry.key.length != LayerKey::continues) return place.has_entry;
    const std::size_t tail_start = place.depth_bytes + slice_bytes;
    return record(place.entry).key_from(tail_start) == key.substr(tail_start);
  }

  /// An entry's value. A small one is copied to `buffer`.
  [[nodiscard]] std::string_view value_of(const Entry& entry, std::uint64_t& buffer) const {
    const char* const small = reinterpret_cast<const char*>(&buffer);
    if (entry.content != Entry::record) {
      buffer = entry.word;
      return {small, entry.content};
    }
    Record& stored = record(entry);
    if (stored.has_small_value()) {
      buffer = stored.small_value().get();
      return {small, stored.value_bytes};
    }
    core_.loader().require(entry.word, Record::stored_bytes(stored.tail_bytes, stored.value_bytes));
    return {stored.value(), stored.value_bytes};
  }

 private:
  [[gnu::always_inline]] Leaf& repaired(Leaf& node) const {
    if constexpr (Leaf::is_logged) ensure_repaired(*core_.in_line_logs(), node);
    return node;
  }

  template <class Path>
  [[gnu::always_inline]] bool try_locate(std::string_view key, Place<Leaf>& place, Path& path) const {
    Link link = top();
    for (place.depth_bytes = 0;; place.depth_bytes += slice_bytes) {
      const LayerKey wanted = LayerKey::of({key.data() + place.depth_bytes, key.size() - place.depth_bytes});
      Sighting found{};
      if (!descend(link, wanted.slice, found, path)) return false;
      Leaf& node = *reinterpret_cast<Leaf*>(core_.base() + offset_of(found.node));
      place.leaf = &node;
      place.version = found.version;
      place.order = node.order();
      place.has_entry = false;
      for (place.rank = node.lower_bound(place.order, wanted.slice); place.rank < place.order.size();
           ++place.rank) {
        place.entry = node.entry(place.slot());
        if (place.entry.key.slice == wanted.slice && place.entry.key.length < wanted.length) continue;
        place.has_entry = place.entry.key == wanted;
        break;
      }
      if (node.latch.version.get() != found.version) return false;
      if (!place.has_entry || place.entry.content != Entry::layer) return true;
      link = {&node.latch, found.version, Holder::leaf, &node.words[place.slot()]};
    }
  }

  detail::HeapCore& core_;
  Header& header_;
};

/// Calls `use` with the map's `Tree`.
template <class Use>
[[gnu::always_inline]] inline auto with_tree(detail::HeapCore& core, Header& header, Use use) {
  if (core.in_line_logs() == nullptr) return use(Tree<PlainLeaf>(core, header));
  return use(Tree<LoggedLeaf>(core, header));
}

}  // namespace perdure::masstree
