// A scan copies one leaf at a time, and keeps one such copy for each layer that it is in. It finds the next
// leaf from the layer's root, by the slice just past the last leaf's range. If a writer has changed what
// leads to that layer, it starts again from the top, just past the last key that it visited.
// It does the same to let go of its pin, when that keeps memory from being reused.

#include "containers/masstree/scan.hpp"
#include "base/prefetch.hpp"

#include <array>
#include <string>
#include <vector>

namespace perdure::masstree {
namespace {

/// Learns a leaf's range on the way down to it, and fetches the leaves that come after it.
template <class Leaf, Direction direction>
struct RangeOfLeaf {
  void visit(const Link& /*parent*/, Sighting /*node*/) const {}

  void choose(const Inner& inner, unsigned child) {
    if (direction == Direction::forward) {
      if (child == inner.bounds.size()) return;
      const Slice bound = inner.bounds[child].get();
      if (bound == max_slice) return;
      next_slice = bound + 1;
    } else {
      if (child == 0) return;
      next_slice = inner.bounds[child - 1].get();
    }
    const NodeRef next = inner.children[direction == Direction::forward ? child + 1 : child - 1].get();
    if (is_leaf(next)) prefetch(*reinterpret_cast<const Leaf*>(base + offset_of(next)));
  }

  const std::byte* base;
  std::optional<Slice> next_slice{};
};

template <class Leaf, Direction direction>
class Scanner {
 public:
  Scanner(const Tree<Leaf>& tree, std::optional<std::string_view> from, Map::Visitor visit)
      : tree_(tree), visit_(visit), bound_(from.value_or("")), has_bound_(from.has_value()) {}

  void run() {
    detail::ThreadState& thread = tree_.core().threads().mine();
    for (bool is_done = false; !is_done;) {
      const detail::Reclaimer::Pin pin(tree_.core().reclaimer(), thread);
      is_done = scan_from_bound(pin);
      remember_last_key();
    }
  }

 private:
  static constexpr bool is_forward = direction == Direction::forward;

  struct Layer {
    Layer(const Link& link, bool on_bound, Slice first_slice)
        : root(link), is_on_bound(on_bound), next_slice(first_slice) {}

    Link root;
    /// All the layers above have the bound's slices, so entries here may lie before it.
    bool is_on_bound;
    std::optional<Slice> next_slice;
    Leaf* leaf = nullptr;
    std::uint32_t version = 0;
    unsigned count = 0;
    unsigned next = 0;
    std::array<Entry, leaf_width> entries;
    std::array<std::uint8_t, leaf_width> slots;
  };

  template <class T>
  static bool comes_before(const T& left, const T& right) {
    return is_forward ? left < right : right < left;
  }

  [[nodiscard]] std::size_t depth_bytes() const { return (layers_.size() - 1) * slice_bytes; }
  [[nodiscard]] std::string_view bound_from(std::size_t start) const {
    return std::string_view(bound_).substr(start);
  }

  /// Returns false if the scan must start again from the bound.
  bool scan_from_bound(const detail::Reclaimer::Pin& pin) {
    layers_.clear();
    is_seeking_ = has_bound_;
    enter(tree_.top(), has_bound_);
    while (!layers_.empty()) {
      Layer& layer = layers_.back();
      if (layer.next != layer.count) {
        if (!take(layer, layer.next++)) return true;
        if (last_key_bytes_ && pin.holds_back(tree_.core().reclaimer())) return false;
      } else if (!layer.next_slice) {
        layers_.pop_back();
      } else if (!copy_next_leaf(layer, *layer.next_slice)) {
        return false;
      }
    }
    return true;
  }

  void enter(const Link& root, bool is_on_bound) {
    const std::size_t depth = layers_.size() * slice_bytes;
    layers_.emplace_back(root, is_on_bound,
                         is_on_bound  ? LayerKey::of(bound_from(depth)).slice
                         : is_forward ? 0
                                      : max_slice);
    if (key_.size() < depth + slice_bytes) key_.resize(depth + slice_bytes);
  }

  bool copy_next_leaf(Layer& layer, Slice first_slice) {
    while (layer.root.is_current()) {
      RangeOfLeaf<Leaf, direction> range{tree_.core().base()};
      Sighting found{};
      if (!tree_.descend(layer.root, first_slice, found, range)) continue;
      Leaf& leaf = tree_.leaf(found.node);
      const Permutation order = leaf.order();
      unsigned count = 0;
      for (unsigned step = 0; step < order.size(); ++step) {
        const unsigned slot = order.slot(is_forward ? step : order.size() - 1 - step);
        layer.entries[count] = leaf.entry(slot);
        if constexpr (Leaf::is_logged) prefetch_line(tree_.core().base() + layer.entries[count].word);
        layer.slots[count] = static_cast<std::uint8_t>(slot);
        count += comes_before(layer.entries[count].key.slice, first_slice) ? 0 : 1;
      }
      if (leaf.latch.version.get() != found.version) continue;
      layer.leaf = &leaf;
      layer.version = found.version;
      layer.count = count;
      layer.next = 0;
      layer.next_slice = range.next_slice;
      return true;
    }
    return false;
  }

  /// Visits an entry, enters it, or skips it. Returns false if the visitor has had enough.
  bool take(const Layer& layer, unsigned index) {
    const Entry& entry = layer.entries[index];
    const std::size_t depth = depth_bytes();
    bool is_on_bound = false;
    if (is_seeking_ && layer.is_on_bound) {
      const LayerKey bound = LayerKey::of(bound_from(depth));
      if (comes_before(entry.key, bound)) return true;
      is_on_bound = entry.key == bound;
    }
    if (entry.content == Entry::layer) remember_last_key();
    store_unaligned(key_.data() + depth, __builtin_bswap64(entry.key.slice));
    if (entry.content == Entry::layer) {
      enter({&layer.leaf->latch, layer.version, Holder::leaf, &layer.leaf->words[layer.slots[index]]},
            is_on_bound);
      return true;
    }
    std::size_t key_bytes = depth + entry.key.length;
    if (entry.key.length == LayerKey::continues) {
      const std::string_view tail = tree_.record(entry).key_from(depth + slice_bytes);
      key_bytes = depth + slice_bytes + tail.size();
      if (key_.size() < key_bytes) key_.resize(key_bytes);
      std::ranges::copy(tail, key_.data() + depth + slice_bytes);
    }
    const std::string_view key(key_.data(), key_bytes);
    if (is_on_bound && (comes_before(key, bound_from(0)) || (is_bound_visited_ && key == bound_)))
      return true;
    is_seeking_ = false;
    last_key_bytes_ = key_bytes;
    std::uint64_t buffer = 0;
    return visit_(key, tree_.value_of(entry, buffer));
  }

  /// Makes the last visited key the bound, before `key_` is reused for one that is not visited.
  void remember_last_key() {
    if (!last_key_bytes_) return;
    bound_.assign(key_, 0, *last_key_bytes_);
    has_bound_ = true;
    is_bound_visited_ = true;
    last_key_bytes_.reset();
  }

  const Tree<Leaf>& tree_;
  Map::Visitor visit_;
  std::string bound_;
  bool has_bound_;
  bool is_bound_visited_ = false;
  bool is_seeking_ = false;  ///< Nothing has been visited since the last start.
  std::string key_;
  std::optional<std::size_t> last_key_bytes_;
  std::vector<Layer> layers_;
};

}  // namespace

template <class Leaf>
void scan(const Tree<Leaf>& tree, Direction direction, std::optional<std::string_view> from,
          Map::Visitor visit) {
  if (direction == Direction::forward) {
    Scanner<Leaf, Direction::forward>(tree, from, visit).run();
  } else {
    Scanner<Leaf, Direction::reverse>(tree, from, visit).run();
  }
}

template void scan(const Tree<PlainLeaf>&, Direction, std::optional<std::string_view>, Map::Visitor);
template void scan(const Tree<LoggedLeaf>&, Direction, std::optional<std::string_view>, Map::Visitor);

}  // namespace perdure::masstree
