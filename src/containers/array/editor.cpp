#include "containers/array/editor.hpp"

#include <algorithm>
#include <cstring>
#include <memory>
#include <new>

namespace perdure::array {
namespace {

void copy_elements(Header& from, std::uint64_t index, std::uint64_t count, std::byte* to) {
  from.for_each_stretch(index, count, [&](const std::byte* start, std::uint64_t size_bytes) {
    std::memcpy(to, start, size_bytes);
    to += size_bytes;
  });
}

/// Moves the elements that a splice keeps to their places in `to`. If a move throws, puts them back.
void move_kept(const ElementType& type, Header& from, Header& to, const Splice& splice) {
  const std::uint64_t kept = from.extent.size - splice.removed;
  if (type.move_construct == nullptr) {
    copy_elements(from, 0, splice.position, to.slots());
    return copy_elements(from, splice.position + splice.removed, kept - splice.position,
                         to.element(splice.position + splice.added));
  }
  const auto old_place = [&](std::uint64_t at) {
    return from.element(at < splice.position ? at : at + splice.removed);
  };
  const auto new_place = [&](std::uint64_t at) {
    return to.element(at < splice.position ? at : at + splice.added);
  };
  std::uint64_t moved = 0;
  try {
    for (; moved < kept; ++moved) type.move_construct(new_place(moved), old_place(moved));
  } catch (...) {
    while (moved-- > 0) {
      try {
        type.move_assign(old_place(moved), new_place(moved));
      } catch (...) {  // NOLINT(bugprone-empty-catch): a move that throws is a copy, which left the original
      }
      if (type.destroy != nullptr) type.destroy(new_place(moved));
    }
    throw;
  }
}

/// For a new block, all of which is declared.
void start_with(Header& fresh, std::uint64_t size) {
  fresh.extent.size = size;
  if (fresh.terminator_bytes() != 0) *fresh.element(size) = std::byte{0};
}

}  // namespace

void Editor::apply(const Splice& splice) {
  if (splice.added == 0 && splice.removed == 0) return;
  const std::uint64_t new_size = size() - splice.removed + splice.added;
  if (new_size > capacity()) return rebuild(create_larger(new_size), splice);
  if (splice.added == 0 && splice.position == new_size) {
    home_.destroy(type_, *header_, new_size, splice.removed);
    return set_size(new_size);
  }
  if (splice.position == size() && header_->slot_of(size()) + splice.added <= capacity())
    return append(splice);
  // Room for as many again, or a ring that stays nearly full would be rebuilt by each such call.
  if (header_->extent.first != 0) {
    return rebuild(create_larger(capacity()), splice);
  }
  if (type_.move_construct == nullptr) return shift_bytes(splice);
  if (splice.added == 0) return shift_objects(splice, nullptr);
  // In the same home, so that the containers in these elements move on without being copied.
  const Draft staged(home_, type_, home_.create(type_, splice.added));
  splice.fill(staged->slots());
  staged->extent.size = splice.added;
  shift_objects(splice, &*staged);
}

Header& Editor::create_larger(std::uint64_t needed) const {
  try {
    if (2 * size() > needed) return home_.create(type_, 2 * size());
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): what is needed may still fit
  }
  return home_.create(type_, needed);
}

void Editor::rebuild(Header& empty, const Splice& splice) {
  Draft fresh(home_, type_, empty);
  if (header_ != nullptr) {
    type_.move_construct == nullptr ? home_.load(*header_, 0, size()) : home_.prepare(*header_, 0, size());
    home_.prepare_to_discard(type_, *header_);
  }
  if (splice.added != 0) splice.fill(fresh->element(splice.position));
  try {
    if (header_ != nullptr) move_kept(type_, *header_, *fresh, splice);
  } catch (...) {
    home_.destroy(type_, *fresh, splice.position, splice.added);
    throw;
  }
  start_with(*fresh, size() - splice.removed + splice.added);
  install(fresh.keep());
}

void Editor::append(const Splice& splice) {
  std::byte* const place = header_->element(size());
  home_.prepare(place, splice.added * type_.size_bytes + header_->terminator_bytes());
  try {
    splice.fill(place);
  } catch (...) {
    if (header_->terminator_bytes() != 0) *place = std::byte{0};
    throw;
  }
  set_size(size() + splice.added);
}

void Editor::shift_bytes(const Splice& splice) {
  const std::uint64_t added_bytes = splice.added * type_.size_bytes;
  std::size_t room_bytes = added_bytes + type_.alignment;
  const auto room = std::make_unique_for_overwrite<std::byte[]>(room_bytes);
  void* staged = room.get();
  std::align(type_.alignment, added_bytes, staged, room_bytes);
  if (splice.added != 0) splice.fill(staged);

  const std::uint64_t tail = splice.added == splice.removed ? 0 : size() - splice.position - splice.removed;
  home_.load(*header_, splice.position + splice.removed, tail);
  home_.prepare(*header_, splice.position, splice.added + tail);
  std::byte* const place = header_->element(splice.position);
  std::memmove(place + added_bytes, place + splice.removed * type_.size_bytes, tail * type_.size_bytes);
  std::memcpy(place, staged, added_bytes);
  if (splice.added != splice.removed) set_size(size() - splice.removed + splice.added);
}

// Every element stays alive throughout, so a move that throws leaves an array that can be used.
void Editor::shift_objects(const Splice& splice, Header* staged) {
  const std::uint64_t old_size = size();
  const std::uint64_t new_size = old_size - splice.removed + splice.added;
  const std::uint64_t added_end = splice.position + splice.added;
  const std::uint64_t changed_end = new_size == old_size ? added_end : std::max(old_size, new_size);
  const auto source_of = [&](std::uint64_t index) {
    return staged != nullptr && index < added_end ? staged->element(index - splice.position)
                                                  : header_->element(index - splice.added + splice.removed);
  };
  home_.prepare(*header_, splice.position, changed_end - splice.position);
  if (new_size > old_size) {
    home_.prepare(&header_->extent, sizeof header_->extent);
    for (std::uint64_t& end = header_->extent.size; end < new_size; ++end) {
      type_.move_construct(header_->element(end), source_of(end));
    }
    for (std::uint64_t index = old_size; index-- > splice.position;) {
      type_.move_assign(header_->element(index), source_of(index));
    }
    return;
  }
  for (std::uint64_t index = splice.position; index < std::min(changed_end, new_size); ++index) {
    type_.move_assign(header_->element(index), source_of(index));
  }
  if (new_size == old_size) return;
  home_.destroy(type_, *header_, new_size, old_size - new_size);
  set_size(new_size);
}

void Editor::set_size(std::uint64_t size) {
  if (header_->terminator_bytes() != 0) home_.set(*header_->element(size), std::byte{0});
  home_.set(header_->extent, {size, size == 0 ? 0 : header_->extent.first});
}

void Editor::pop_front() {
  home_.destroy(type_, *header_, 0, 1);
  home_.set(header_->extent, {size() - 1, size() == 1 ? 0 : header_->slot_of(1)});
}

void Editor::set_capacity(std::uint64_t capacity) {
  if (capacity == 0) return install(nullptr);
  rebuild(home_.create(type_, capacity), {size(), 0, 0, fill_nothing});
}

Header& Editor::import(const Editor& source) const {
  Draft fresh(home_, type_, home_.create(type_, source.size()));
  if (source.header_ == nullptr) return *fresh.keep();
  source.home_.load(*source.header_, 0, source.size());
  if (type_.move_construct != nullptr && !type_.is_container) {
    // The source's heap may have no open section, or take no changes.
    source.header_->for_each_stretch(0, source.size(), [](const std::byte* start, std::uint64_t size_bytes) {
      will_write(start, size_bytes);
    });
  }
  move_kept(type_, *source.header_, *fresh, {source.size(), 0, 0, fill_nothing});
  start_with(*fresh, source.size());
  return *fresh.keep();
}

void Editor::install(Header* fresh) {
  if (fresh == header_) return;
  home_.set(object_, fresh);
  if (Header* const old = std::exchange(header_, fresh)) home_.discard(type_, *old);
}

}  // namespace perdure::array
