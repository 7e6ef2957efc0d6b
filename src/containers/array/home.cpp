#include "containers/array/home.hpp"

#include <algorithm>
#include <new>

#include "heap/allocator/size_classes.hpp"

namespace perdure::array {
namespace {

ContainerType container_type_of(const ElementType& type) {
  if (type.kind == detail::ArrayKind::string) return ContainerType::string;
  return type.kind == detail::ArrayKind::queue ? ContainerType::queue : ContainerType::vector;
}

std::uint64_t alignment_of(const ElementType& type) {
  return std::max<std::uint64_t>(type.alignment, alignof(Header));
}
std::uint64_t slots_at(const ElementType& type) { return align_up(sizeof(Header), type.alignment); }

std::uint64_t bytes_for(const ElementType& type, std::uint64_t capacity) {
  return slots_at(type) + capacity * type.size_bytes + (type.kind == detail::ArrayKind::string ? 1 : 0);
}

}  // namespace

std::uint64_t capacity_for(const ElementType& type, std::uint64_t count) {
  return (detail::block_bytes_for(bytes_for(type, count)) - bytes_for(type, 0)) / type.size_bytes;
}

Header& Home::create(const ElementType& type, std::uint64_t capacity) const {
  const Header fresh{.link = {container_type_of(type), Header::layout_version, 0, 0},
                     .extent = {},
                     .capacity = capacity_for(type, capacity),
                     .element_bytes = type.size_bytes,
                     .slots_at = static_cast<std::uint16_t>(slots_at(type)),
                     .holds_containers = type.is_container,
                     .unused = 0};
  const std::uint64_t size_bytes = bytes_for(type, fresh.capacity);
  Header* header = nullptr;
  if (core_ == nullptr) {
    header = new (::operator new(size_bytes, std::align_val_t{alignment_of(type)})) Header(fresh);
  } else {
    detail::NewBlock block(*core_, thread(), detail::Space::container, size_bytes, alignment_of(type));
    header = new (block.data()) Header(fresh);
    core_->containers().add(thread(), block.offset());
    block.keep();
  }
  if (header->terminator_bytes() != 0) *header->slots() = std::byte{0};
  return *header;
}

void Home::prepare_to_discard(const ElementType& type, Header& header) const {
  if (core_ == nullptr) return;
  if (type.destroy != nullptr) load(header, 0, header.extent.size);
  core_->containers().prepare_to_remove(thread(), offset_of(&header));
}

void Home::discard(const ElementType& type, Header& header) const {
  if (core_ != nullptr) {
    if (type.destroy != nullptr) load(header, 0, header.extent.size);
    core_->containers().remove(thread(), offset_of(&header));
  }
  destroy(type, header, 0, header.extent.size);
  if (core_ == nullptr) return ::operator delete(&header, std::align_val_t{alignment_of(type)});
  core_->allocator().deallocate(thread(), offset_of(&header));
}

void Home::destroy(const ElementType& type, Header& header, std::uint64_t index, std::uint64_t count) const {
  if (type.destroy == nullptr) return;
  // A destructor may write to its object, but a container's does not.
  type.is_container ? load(header, index, count) : prepare(header, index, count);
  for (std::uint64_t at = index; at < index + count; ++at) type.destroy(header.element(at));
}

Draft::~Draft() {
  try {
    if (header_ != nullptr) home_.discard(type_, *header_);
  } catch (const std::exception&) {
    return;  // The heap is damaged, and its other calls say so. The block stays.
  }
}

}  // namespace perdure::array
