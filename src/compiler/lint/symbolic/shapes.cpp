#include "compiler/lint/symbolic/shapes.hpp"

#include <algorithm>

namespace perdure::lint {
namespace {

constexpr int deepest_arrays = 4;

/// Adds the struct at `object`, and those inside it that hold the byte at `offset`.
void descend(Term object, const Layout* layout, std::int64_t offset, Members& members) {
  while (layout != nullptr) {
    const Field* field = layout->field_at(offset);
    const auto is_same = [&](const Member& known) {
      return known.layout == layout && known.object == object;
    };
    if (llvm::none_of(members, is_same)) members.push_back({object, layout, field});
    if (field == nullptr) return;
    std::int64_t start = field->offset;
    if (field->element_size != 0) start = offset - (offset - start) % field->element_size;
    object = object + start;
    offset -= start;
    layout = field->inner;
  }
}

}  // namespace

void Shapes::see_object(Term start, const Layout* layout) {
  if (layout == nullptr || start.is_constant()) return;
  auto& known = objects_[start.sum];
  if (llvm::any_of(known, [&](const Object& one) { return one.start == start && one.layout == layout; }))
    return;
  known.push_back({start, layout});
  all_objects_.push_back({start, layout});
}

void Shapes::see_element(Term element, std::int64_t size, Term array) {
  if (element.sum == array.sum || element.is_constant()) return;
  auto& known = elements_[element.sum];
  if (llvm::none_of(
          known, [&](const Element& one) { return one.offset == element.constant && one.array == array; })) {
    known.push_back({element.constant, size, array});
  }
}

void Shapes::see_alike(Term address, Term original) {
  const Element* element = element_at(original);
  if (element != nullptr)
    see_element(address - (original.constant - element->offset), element->size, element->array);
}

void Shapes::see_joined(Term joined, Term one, Term other) {
  const Element* first = element_at(one);
  const Element* second = first != nullptr ? element_at(other) : nullptr;
  if (second != nullptr && first->array == second->array) see_alike(joined, one);
}

const Shapes::Element* Shapes::element_at(Term address) const {
  const auto known = elements_.find(address.sum);
  if (known == elements_.end()) return nullptr;
  for (const Element& element : llvm::reverse(known->second)) {
    if (address.constant >= element.offset && address.constant - element.offset < element.size)
      return &element;
  }
  return nullptr;
}

void Shapes::collect(Term address, Members& members, int depth) const {
  if (const Element* element = depth < deepest_arrays ? element_at(address) : nullptr) {
    collect(element->array, members, depth + 1);
    // What lies inside the array's first element is not around `address`.
    const auto is_the_array = [&](const Member& member) {
      return member.field != nullptr && member.field->element_size != 0 &&
             (member.field->element_size == element->size || member.field->inner == nullptr);
    };
    const auto array = llvm::find_if(members, is_the_array);
    if (array != members.end()) {
      members.erase(std::next(array), members.end());
    } else {
      llvm::erase_if(members, [&](const Member& member) { return member.layout->size <= element->size; });
    }
  }
  const auto known = objects_.find(address.sum);
  if (known == objects_.end()) return;
  llvm::SmallVector<Object, 4> around;
  for (const Object& object : known->second) {
    const std::int64_t offset = (address - object.start).constant;
    if (offset >= 0 && offset < object.layout->extent()) around.push_back(object);
  }
  std::ranges::sort(around, std::greater(), [](const Object& object) { return object.layout->size; });
  for (const Object& object : around)
    descend(object.start, object.layout, (address - object.start).constant, members);
}

Members Shapes::members_at(Term address) const {
  Members members;
  if (!address.is_constant()) collect(address, members, 0);
  return members;
}

std::int64_t Shapes::offset_in_struct(Term address) const {
  for (const Member& member : members_at(address)) {
    if (member.object.sum == address.sum) return (address - member.object).constant;
  }
  return 0;
}

std::optional<Range> Shapes::array_around(Term address) const {
  const Members members = members_at(address);
  for (const Member& member : llvm::reverse(members)) {
    const Field* field = member.field;
    if (field != nullptr && field->element_size != 0 && field->size != endless && !member.layout->is_union) {
      return member.range_of(*field);
    }
  }
  return std::nullopt;
}

}  // namespace perdure::lint
