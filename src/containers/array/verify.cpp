#include "containers/array/verify.hpp"

#include "containers/array/layout.hpp"
#include "containers/lifetime.hpp"

namespace perdure::array {

void verify(detail::BlockCensus& census, detail::Offset header, std::uint64_t room_bytes) {
  const auto& array = detail::header_to_verify<Header>(census, header, room_bytes);
  const bool is_string = array.link.type == ContainerType::string;
  const bool is_queue = array.link.type == ContainerType::queue;
  const std::string_view noun = is_string ? "string" : is_queue ? "queue" : "vector";
  const auto require = [&](bool holds, std::string_view fault) {
    if (!holds) census.fault(format_text("a {} {}", noun, fault));
  };

  require(array.element_bytes != 0 && (!is_string || array.element_bytes == 1) &&
              (array.holds_containers == 0 || array.element_bytes == sizeof(ptr<Header>)),
          "has elements of an impossible size");
  const std::uint64_t overhead_bytes = array.slots_at + array.terminator_bytes();
  require(array.slots_at >= sizeof(Header) && array.slots_at % alignof(Header) == 0 &&
              overhead_bytes <= room_bytes &&
              array.capacity <= (room_bytes - overhead_bytes) / array.element_bytes,
          "does not fit its block");
  require(array.extent.size <= array.capacity, "has more elements than room");
  require(array.extent.first == 0 || (is_queue && array.extent.first < array.capacity),
          "starts in the wrong slot");

  const auto offset_of = [&](std::uint64_t index) {
    return header + array.slots_at + array.slot_of(index) * array.element_bytes;
  };
  if (is_string)
    require(census.base()[offset_of(array.extent.size)] == std::byte{0}, "has no zero at its end");
  if (array.holds_containers == 0) return;
  for (std::uint64_t index = 0; index < array.extent.size; ++index) {
    const detail::Offset element = offset_of(index);
    require(load_unaligned<std::uint64_t>(census.base() + element) == 0 || census.adopt(element) != nullptr,
            "has an element that does not lead to a container of its own");
  }
}

}  // namespace perdure::array
