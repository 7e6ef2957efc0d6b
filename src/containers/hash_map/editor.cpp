#include "containers/hash_map/editor.hpp"

#include <algorithm>
#include <cstring>
#include <new>
#include <utility>

#include "containers/hash_map/resize.hpp"
#include "containers/limits.hpp"

namespace perdure::hash_map {
namespace {

bool overlaps(std::string_view part, const char* start, std::size_t size_bytes) {
  const auto part_start = reinterpret_cast<std::uintptr_t>(part.data());
  const auto other_start = reinterpret_cast<std::uintptr_t>(start);
  return !part.empty() && part_start < other_start + size_bytes && other_start < part_start + part.size();
}

}  // namespace

void Editor::assign(Parts parts) {
  std::size_t value_bytes = 0;
  for (const std::string_view part : parts) value_bytes += part.size();
  detail::check_size(table_.core(), "key", entry_.key_.size(), HashMap::max_key_bytes);
  detail::check_size(table_.core(), "value", value_bytes, HashMap::max_value_bytes);
  if (!slot_ || !assign_in_place(parts, value_bytes)) assign_new_record(parts, value_bytes);
}

/// Logs neither the allocator nor the slot, nor a part that is already where it belongs.
bool Editor::assign_in_place(Parts parts, std::size_t value_bytes) {
  Record& record = table_.record(slot_);
  if (detail::block_bytes_for(Record::stored_bytes(record.key_bytes, value_bytes)) !=
      detail::block_bytes_for(record.stored_bytes())) {
    return false;
  }
  char* place = record.value_data();
  for (const std::string_view part : parts) {
    if (part.data() != place && overlaps(part, record.value_data(), value_bytes)) return false;
    place += part.size();
  }
  place = record.value_data();
  for (const std::string_view part : parts) {
    if (part.data() != place) write(place, part);
    place += part.size();
  }
  if (record.value_bytes != value_bytes) {
    table_.declare(record.value_bytes);
    record.value_bytes = static_cast<std::uint32_t>(value_bytes);
  }
  entry_.value_ = record.value();
  return true;
}

void Editor::assign_new_record(Parts parts, std::size_t value_bytes) {
  if (!slot_ && segment_.key_count >= max_keys) throw std::bad_alloc();
  detail::HeapCore& core = table_.core();
  const std::string_view key = entry_.key_;
  const std::uint64_t size_bytes = Record::stored_bytes(key.size(), value_bytes);
  const Offset block =
      core.allocate(table_.thread(), detail::Space::container, size_bytes, Record::alignment);
  auto* const record = new (core.base() + block)
      Record{static_cast<std::uint32_t>(key.size()), static_cast<std::uint32_t>(value_bytes)};
  char* place = std::ranges::copy(key, record->key_data()).out;
  for (const std::string_view part : parts) place = std::ranges::copy(part, place).out;
  table_.add_to(table_.header().memory_bytes, detail::block_bytes_for(size_bytes));

  const Slot old = std::exchange(slot_, Slot(block, tag_));
  Slot& stored = segment_.slots[segment_.probe(tag_, old)];
  table_.declare(stored);
  stored = slot_;
  entry_.key_ = record->key();
  entry_.value_ = record->value();
  if (old) return free_record(old);
  table_.declare(segment_.key_count);
  ++segment_.key_count;
  table_.add_to(table_.header().size, 1);
  if (erased_) free_record(std::exchange(erased_, {}));
}

void Editor::overwrite(std::size_t position, std::string_view bytes) {
  const std::size_t value_bytes = entry_.value_.size();
  if (position > value_bytes || bytes.size() > value_bytes - position) {
    fail(ErrorCode::invalid_argument, "{}: cannot overwrite {} bytes at position {} of a value of {} bytes",
         table_.core().path(), bytes.size(), position, value_bytes);
  }
  if (slot_) write(table_.record(slot_).value_data() + position, bytes);
}

void Editor::erase() {
  if (!slot_) return;
  // Later keys move back into the hole, unless that would put them before their home. So no tombstones.
  std::uint32_t hole = segment_.probe(tag_, slot_);
  for (std::uint32_t index = Segment::after(hole); segment_.slots[index]; index = Segment::after(index)) {
    const Slot slot = segment_.slots[index];
    if (Segment::distance(Segment::home_of(slot.tag()), index) < Segment::distance(hole, index)) continue;
    table_.declare(segment_.slots[hole]);
    segment_.slots[std::exchange(hole, index)] = slot;
  }
  table_.declare(segment_.slots[hole]);
  segment_.slots[hole] = {};
  table_.declare(segment_.key_count);
  --segment_.key_count;
  table_.add_to(table_.header().size, -std::uint64_t{1});
  erased_ = std::exchange(slot_, {});
  entry_.value_ = {};
}

bool Editor::repack() {
  if (!slot_ || !table_.core().allocator().is_in_sparse_slab(table_.thread(), slot_.record())) return false;
  assign_new_record({entry_.value_}, entry_.value_.size());
  return true;
}

void Editor::write(char* place, std::string_view bytes) const {
  if (bytes.empty()) return;
  table_.thread().declare(table_.core().region().offset_of(place), bytes.size());
  std::memmove(place, bytes.data(), bytes.size());
}

void Editor::free_record(Slot slot) const noexcept {
  const auto& record = *reinterpret_cast<const Record*>(table_.core().base() + slot.record());
  table_.add_to(table_.header().memory_bytes, -detail::block_bytes_for(record.stored_bytes()));
  table_.core().allocator().try_deallocate(table_.thread(), slot.record());
}

}  // namespace perdure::hash_map

namespace perdure {

void HashMap::Entry::assign(std::initializer_list<std::string_view> parts) { editor_.assign(parts); }
void HashMap::Entry::overwrite(std::size_t position, std::string_view bytes) {
  editor_.overwrite(position, bytes);
}
void HashMap::Entry::erase() { editor_.erase(); }
bool HashMap::Entry::repack() { return editor_.repack(); }

}  // namespace perdure
