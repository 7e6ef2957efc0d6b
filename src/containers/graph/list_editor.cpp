#include "containers/graph/list_editor.hpp"

#include <algorithm>
#include <array>
#include <new>

namespace perdure::graph {

bool ListEditor::insert(List& list, Vertex vertex) const {
  if (list.size == 0) {
    list = {1, new_run({&vertex, 1}, 1).keep()};
    return true;
  }
  Reader::Place place = reader_.locate(list, vertex);
  if (place.is_present) return false;
  if (reader_.run(place.run).count == Run::max_vertices) {
    split(list, place);
    place = reader_.locate(list, vertex);
  }
  const Offset run = insert_item(place.run, place.index, vertex);
  if (!list.has_directory()) list.root = run;
  ++list.size;
  return true;
}

bool ListEditor::erase(List& list, Vertex vertex) const {
  if (list.size == 0) return false;
  const Reader::Place place = reader_.locate(list, vertex);
  if (!place.is_present) return false;
  if (list.size == 1) {
    free(place.run);
    list = {};
    return true;
  }
  Run& run = reader_.run(place.run);
  const std::uint32_t left_index = std::max(place.run_index, 1U) - 1;
  bool should_join = false;
  if (list.has_directory()) {
    const std::span<const Offset> pair = reader_.run(list.block()).items().subspan(left_index, 2);
    const std::uint32_t together = reader_.run(pair[0]).count + reader_.run(pair[1]).count;
    should_join = run.count == 1 || together <= Run::max_vertices / 2;
  }
  erase_item(run, place.index);
  --list.size;
  if (should_join) join(list, left_index);
  return true;
}

detail::NewBlock ListEditor::new_run(std::span<const std::uint64_t> items, std::uint32_t capacity) const {
  detail::NewBlock block(reader_.core(), thread_, detail::Space::container, Run::bytes_for(capacity),
                         word_bytes);
  Run& run = *new (block.data()) Run{static_cast<std::uint32_t>(items.size()), capacity};
  std::ranges::copy(items, run.data());
  return block;
}

Offset ListEditor::insert_item(Offset offset, std::uint32_t index, std::uint64_t item) const {
  if (const Run& old = reader_.run(offset); old.count == old.capacity) {
    const Offset larger = new_run(old.items(), 2 * old.capacity + 1).keep();
    free(std::exchange(offset, larger));
  }
  Run& run = reader_.run(offset);
  declare_items(run, index, run.count + 1 - index);
  std::copy_backward(run.data() + index, run.data() + run.count, run.data() + run.count + 1);
  run.data()[index] = item;
  set_count(run, run.count + 1);
  return offset;
}

void ListEditor::erase_item(Run& run, std::uint32_t index) const {
  declare_items(run, index, run.count - 1 - index);
  std::copy(run.data() + index + 1, run.data() + run.count, run.data() + index);
  set_count(run, run.count - 1);
}

void ListEditor::split(List& list, const Reader::Place& place) const {
  Run& left = reader_.run(place.run);
  const bool is_last = !list.has_directory() || place.run_index + 1 == reader_.run(list.block()).count;
  // Vertices that arrive in ascending order would leave every run half empty.
  const std::uint32_t kept = is_last && place.index == left.count ? left.count - 1 : left.count / 2;
  detail::NewBlock right = new_run(left.items().subspan(kept), Run::max_vertices);
  if (list.has_directory()) {
    list.root = insert_item(list.block(), place.run_index + 1, right.offset()) + 1;
  } else {
    list.root = new_run(std::array{place.run, right.offset()}, 3).keep() + 1;
  }
  right.keep();
  set_count(left, kept);
}

/// Makes one run of two neighbours.
void ListEditor::join(List& list, std::uint32_t left_index) const {
  Run& directory = reader_.run(list.block());
  const Offset left_offset = directory.items()[left_index];
  const Offset right_offset = directory.items()[left_index + 1];
  Run& left = reader_.run(left_offset);
  const Run& right = reader_.run(right_offset);
  declare_items(left, left.count, right.count);
  std::ranges::copy(right.items(), left.data() + left.count);
  set_count(left, left.count + right.count);
  free(right_offset);
  if (directory.count > 2) return erase_item(directory, left_index + 1);
  free(list.block());
  list.root = left_offset;
}

void ListEditor::set_count(Run& run, std::uint32_t count) const {
  reader_.core().declare(thread_, run.count);
  run.count = count;
}

void ListEditor::declare_items(Run& run, std::uint32_t index, std::uint32_t count) const {
  if (count != 0) thread_.declare(reader_.core().region().offset_of(run.data() + index), count * word_bytes);
}

void ListEditor::free(Offset block) const { reader_.core().allocator().deallocate(thread_, block); }

}  // namespace perdure::graph
