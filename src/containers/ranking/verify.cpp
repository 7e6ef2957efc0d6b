#include "containers/ranking/verify.hpp"

#include "containers/array/layout.hpp"
#include "containers/lifetime.hpp"
#include "containers/ranking/layout.hpp"

namespace perdure::ranking {

void verify(detail::BlockCensus& census, Offset header, std::uint64_t room_bytes) {
  constexpr std::string_view owner = "a priority queue";
  const auto& queue = detail::header_to_verify<Header>(census, header, room_bytes);
  const auto require = [&](bool holds, std::string_view fault) {
    if (!holds) census.fault(format_text("{} {}", owner, fault));
  };

  const detail::ContainerLink* const index = census.adopt(census.offset_of(&queue.index));
  require(index != nullptr && index->type == detail::ContainerType::hash_map, "has no index of its own");
  if (load_unaligned<std::uint64_t>(&queue.order) != 0) {
    const detail::ContainerLink* const order = census.adopt(census.offset_of(&queue.order));
    require(order != nullptr && order->type == detail::ContainerType::vector &&
                reinterpret_cast<const array::Header*>(order)->element_bytes == sizeof(Offset),
            "has no order of its own");
  }
  require(queue.index.size() == queue.order.size(), "has an index and an order of different sizes");

  std::uint64_t position = 0;
  for (const Offset offset : queue.order) {
    const std::uint64_t node_room_bytes = census.claim(offset, sizeof(Node), owner);
    const auto& node = *reinterpret_cast<const Node*>(census.base() + offset);
    require(node.stored_bytes() <= node_room_bytes && node.priority_bytes == queue.priority_bytes &&
                (queue.key_bytes == 0 || node.key_bytes == queue.key_bytes),
            "has an entry of the wrong size");
    require(node.position == position++, "has an entry in the wrong place");
    require(queue.find(node.entry().key) == offset, "has a key that a search would not reach");
  }
}

}  // namespace perdure::ranking
