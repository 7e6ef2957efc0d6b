#include "containers/ranking/tree.hpp"

#include <algorithm>
#include <cstring>
#include <new>
#include <vector>

#include "containers/lifetime.hpp"
#include "containers/limits.hpp"

namespace perdure::ranking {

Tree::Tree(const ptr<Header>& object)
    : core_(detail::heap_of_container(object)),
      thread_(core_.threads().mine()),
      header_(detail::open_container(core_, thread_, object)) {}

void Tree::visit_top(Order order, std::uint64_t count, detail::Ranking::Visitor visit) const {
  const std::span<const Offset> all = nodes();
  count = std::min<std::uint64_t>(count, all.size());
  if (count == 0) return;
  // The next entry is always a child of one that has been visited.
  std::vector<const Node*> candidates;
  candidates.reserve(std::min<std::uint64_t>(count * fan_out, all.size()));
  candidates.push_back(&node(all.front()));
  const auto goes_after = [&](const Node* left, const Node* right) {
    return order(right->entry(), left->entry());
  };
  for (;;) {
    std::ranges::pop_heap(candidates, goes_after);
    const Node& next = *candidates.back();
    candidates.pop_back();
    visit(next.entry());
    if (--count == 0) return;
    const std::uint64_t first_child = next.position * fan_out + 1;
    for (std::uint64_t child = first_child; child < first_child + fan_out && child < all.size(); ++child) {
      candidates.push_back(&node(all[child]));
      std::ranges::push_heap(candidates, goes_after);
    }
  }
}

Tree::Path Tree::find_path(Order order, const Entry& entry, std::uint64_t start,
                           std::span<const Offset> nodes) const {
  const auto entry_at = [&](std::uint64_t position) { return node(nodes[position]).entry(); };
  Path path;
  std::uint64_t at = path.positions[path.length++] = start;
  while (at != 0 && order(entry, entry_at((at - 1) / fan_out))) {
    at = path.positions[path.length++] = (at - 1) / fan_out;
  }
  if (at != start) return path;
  for (std::uint64_t first_child = at * fan_out + 1; first_child < nodes.size();
       first_child = at * fan_out + 1) {
    std::uint64_t best = first_child;
    for (std::uint64_t child = best + 1; child < first_child + fan_out && child < nodes.size(); ++child) {
      if (order(entry_at(child), entry_at(best))) best = child;
    }
    if (!order(entry_at(best), entry)) break;
    at = path.positions[path.length++] = best;
  }
  return path;
}

void Tree::follow(const Path& path, Offset moving) const {
  const std::span<const Offset> all = nodes();
  for (std::size_t step = 0; step < path.length; ++step) {
    const std::uint64_t position = path.positions[step];
    const Offset arriving = step + 1 < path.length ? all[path.positions[step + 1]] : moving;
    if (all[position] == arriving) continue;
    header_.order[position] = arriving;
    core_.declare(thread_, node(arriving).position);
    node(arriving).position = position;
  }
}

void Tree::insert(Order order, const Entry& entry) const {
  detail::check_size(core_, "key", entry.key.size(), HashMap::max_key_bytes);
  const Node fields{nodes().size(), static_cast<std::uint32_t>(entry.key.size()), header_.priority_bytes};
  const Path path = find_path(order, entry, fields.position, nodes());
  detail::NewBlock block(core_, thread_, detail::Space::container, fields.stored_bytes(), sizeof(Node));
  Node& fresh = *new (block.data()) Node(fields);
  std::memcpy(fresh.priority(), entry.priority, fresh.priority_bytes);
  std::ranges::copy(entry.key, fresh.priority() + fresh.priority_bytes);
  const Offset offset = block.offset();
  header_.order.push_back(offset);
  try {
    header_.index.put(entry.key, {reinterpret_cast<const char*>(&offset), sizeof offset});
  } catch (...) {
    header_.order.pop_back();
    throw;
  }
  follow(path, block.keep());
}

void Tree::reprioritise(Order order, Offset offset, const void* priority) const {
  Node& changed = node(offset);
  const Path path = find_path(order, {changed.entry().key, priority}, changed.position, nodes());
  thread_.declare(offset + sizeof(Node), changed.priority_bytes);
  std::memmove(changed.priority(), priority, changed.priority_bytes);
  follow(path, offset);
}

void Tree::erase(Order order, Offset offset) const {
  const std::span<const Offset> all = nodes();
  const Offset last = all.back();
  const Path path =
      last == offset ? Path{}
                     : find_path(order, node(last).entry(), node(offset).position, all.first(all.size() - 1));
  header_.index.erase(node(offset).entry().key);
  follow(path, last);
  header_.order.pop_back();
  core_.allocator().deallocate(thread_, offset);
  // A small block is kept, or a queue that hovers around empty would allocate at every push.
  constexpr std::uint64_t kept_capacity = 512;
  if (header_.order.capacity() <= std::max(kept_capacity, 4 * all.size())) return;
  try {
    header_.order.shrink_to_fit();
  } catch (const std::bad_alloc&) {
    return;  // The larger block serves as well.
  }
}

void Tree::clear() const {
  // Without its last node a heap is still a heap, so damage that stops this leaves the queue whole.
  while (!header_.order.empty()) {
    const Offset last = std::as_const(header_.order).back();
    header_.index.erase(node(last).entry().key);
    header_.order.pop_back();
    core_.allocator().deallocate(thread_, last);
  }
  header_.order.shrink_to_fit();
}

}  // namespace perdure::ranking
