#include "stream/writing/arrays.hpp"

#include <algorithm>

#include "base/checksum.hpp"
#include "stream/descriptions.hpp"

namespace perdure::stream {
namespace {

/// Untyped bytes fit any layout of their size.
bool fits(const ArrayLayout& stored, const ArrayLayout& wanted) {
  if (stored == wanted) return true;
  const ArrayLayout untyped = ArrayLayout::of_bytes(stored.size_bytes());
  return stored.size_bytes() == wanted.size_bytes() && (stored == untyped || wanted == untyped);
}

std::uint64_t sum_of_block(Bytes memory, std::uint64_t block) {
  return checksum(blocks_of(memory, block, block + 1));
}

/// Calls `visit(first, end)` for each longest row of blocks that are `chosen`, which is asked once for each.
template <class Chosen, class Visit>
void for_each_row(std::uint64_t first, std::uint64_t end, Chosen chosen, Visit visit) {
  for (std::uint64_t from = first; from < end;) {
    std::uint64_t to = from;
    while (to < end && chosen(to)) ++to;
    if (to > from) visit(from, to);
    from = to + 1;
  }
}

}  // namespace

Arrays::Arrays(std::string path, const StoreOptions& options, const std::vector<ArrayInfo>& stored)
    : path_(std::move(path)), writes_deltas_(options.delta) {
  if (writes_deltas_) tracker_ = track::choose_tracker(options.shared.tracker).tracker;
  if (tracker_ && tracker_->kind() == Options::Tracker::compare) tracker_.reset();
  for (const ArrayInfo& array : stored) declare(array.name, array.layout).is_stored = true;
}

Array& Arrays::named(std::string_view name) {
  const auto found = table_.find(name);
  if (found == table_.end()) fail(ErrorCode::not_found, "{} has no array '{}'", path_, name);
  return found->second;
}

Array& Arrays::declare(std::string_view name, const ArrayLayout& layout) {
  validate_name(name);
  layout.validate();
  auto found = table_.find(name);
  if (found == table_.end()) {
    if (table_.size() >= Store::max_arrays) {
      fail(ErrorCode::invalid_argument, "{} has {} arrays, and can have no more", path_, Store::max_arrays);
    }
    found = table_.try_emplace(std::string(name)).first;
    found->second.layout = layout;
    total_bytes_ += layout.size_bytes();
  }
  Array& array = found->second;
  if (!fits(array.layout, layout)) {
    fail(ErrorCode::schema_mismatch,
         "{}: the array '{}' is {}, and the program asks for {}. To change its shape, remove it first", path_,
         name, array.layout.to_string(), layout.to_string());
  }
  if (layout != array.layout && layout != ArrayLayout::of_bytes(layout.size_bytes())) {
    array.layout = layout;
    array.has_new_layout = true;
  }
  return array;
}

std::shared_ptr<Mapping> Arrays::allocate(std::uint64_t size_bytes) const {
  auto memory = std::make_shared<Mapping>(align_up(std::max<std::uint64_t>(size_bytes, 1), page_bytes()));
  share_with_children(memory->bytes());
  // A tracker reports a huge page as a whole.
  if (size_bytes >= 2 * mib) prefer_huge_pages(memory->bytes(), !tracker_);
  return memory;
}

void Arrays::bring_to_life(Array& array, Bytes memory, std::shared_ptr<Mapping> owned) {
  const std::uint64_t blocks = divide_up(memory.size(), block_bytes);
  // The program's own memory may be shared with other processes, whose writes no tracker sees.
  if (tracker_ && owned) {
    tracker_->cover(owned->bytes());
    std::vector<Bytes> loaded;
    if (array.is_stored) tracker_->collect(owned->bytes(), loaded);
    array.is_tracked = true;
    array.is_dirty.assign(blocks, false);
  }
  array.stored_sums.resize(writes_deltas_ && array.is_stored ? blocks : 0);
  for (std::uint64_t block = 0; block < array.stored_sums.size(); ++block) {
    array.stored_sums[block] = sum_of_block(memory, block);
  }
  live_bytes_ += memory.size();
  array.memory = memory;
  array.owned = std::move(owned);
}

void Arrays::remove(std::string_view name) {
  const Array& array = named(name);
  if (array.is_stored) removed_.emplace_back(name);
  total_bytes_ -= array.layout.size_bytes();
  if (array.memory) live_bytes_ -= array.memory->size();
  table_.erase(table_.find(name));
}

void Arrays::look_for_pinned_pages() { has_pinned_pages_ = tracker_ && track::has_pinned_pages(); }

void Arrays::collect_dirty_blocks(Array& array) {
  std::vector<Bytes> written;
  tracker_->collect(array.owned->bytes(), written);
  // Pages that were pinned last time may have been written just before they were let go.
  if (std::exchange(array.may_be_pinned, has_pinned_pages_) || has_pinned_pages_)
    written = {array.owned->bytes()};
  for (const Bytes pages : written) {
    const auto first = static_cast<std::size_t>(pages.data() - array.owned->data()) / block_bytes;
    const std::size_t end = std::min(first + pages.size() / block_bytes, array.is_dirty.size());
    for (std::size_t block = first; block < end; ++block) array.is_dirty[block] = true;
  }
}

void Arrays::place_changed_blocks(Array& array, Batch& batch) {
  const Bytes memory = *array.memory;
  const auto has_changed = [&](std::uint64_t block) {
    return (!array.is_tracked || array.is_dirty[block]) &&
           sum_of_block(memory, block) != array.stored_sums[block];
  };
  std::vector<Run> runs;
  const auto place_between = [&](std::uint64_t first, std::uint64_t end) {
    for_each_row(first, end, has_changed, [&](std::uint64_t from, std::uint64_t to) {
      runs.push_back(batch.place(from, blocks_of(memory, from, to).size()));
    });
  };
  std::uint64_t next = 0;
  for (const Run& placed : array.runs) {
    place_between(std::exchange(next, placed.end_block()), placed.first_block);
    runs.push_back(placed);
  }
  place_between(next, array.stored_sums.size());
  array.runs = std::move(runs);
  if (array.has_new_layout || !array.runs.empty()) array.change = Change::some_blocks;
  if (!array.runs.empty() && array.runs.front().blocks == array.stored_sums.size())
    array.change = Change::whole;
}

std::uint64_t Arrays::plan(Array& array, Batch& batch, std::vector<Piece>& pieces) {
  const Bytes memory = *array.memory;
  array.is_planned = true;
  if (array.is_tracked) collect_dirty_blocks(array);
  if (!array.change && (array.stored_sums.empty() || batch.start() == SegmentHeader::first_offset)) {
    array.change = Change::whole;
    if (memory.empty()) return 0;
    array.runs.push_back(batch.place(0, memory.size()));
    pieces.push_back({array.runs.front(), memory});
    return 0;
  }
  if (array.change != Change::whole) place_changed_blocks(array, batch);
  std::uint64_t outdated_bytes = 0;
  for (const Run& run : array.runs) {
    const auto needs_writing = [&](std::uint64_t block) {
      const std::uint64_t written_sum = batch.sum_of(run, block - run.first_block);
      if (written_sum == 0) return true;
      if (written_sum == sum_of_block(memory, block)) return false;
      outdated_bytes += blocks_of(memory, block, block + 1).size();
      return true;
    };
    for_each_row(run.first_block, run.end_block(), needs_writing, [&](std::uint64_t from, std::uint64_t to) {
      pieces.push_back({run.part(from, to), blocks_of(memory, from, to)});
    });
  }
  return outdated_bytes;
}

void Arrays::add_to_index(Batch& batch) {
  const bool starts_segment = batch.start() == SegmentHeader::first_offset;
  std::ranges::sort(removed_);
  auto removed = starts_segment ? removed_.end() : removed_.begin();
  for (auto& [name, array] : table_) {
    for (; removed != removed_.end() && *removed <= name; ++removed) {
      if (*removed != name || !array.change) batch.add(*removed, Change::removal, {}, {});
    }
    if (array.change) {
      batch.add(name, *array.change, array.layout, array.runs);
      array.is_stored = true;
      array.has_new_layout = false;
    }
    if (std::exchange(array.is_planned, false) && writes_deltas_) {
      array.stored_sums.resize(divide_up(array.memory->size(), block_bytes));
      for (const Run& run : array.runs) {
        for (std::uint64_t block = 0; block < run.blocks; ++block) {
          array.stored_sums[run.first_block + block] = batch.sum_of(run, block);
        }
      }
      array.is_dirty.assign(array.is_dirty.size(), false);
    }
    array.change.reset();
    array.runs.clear();
  }
  for (; removed != removed_.end(); ++removed) batch.add(*removed, Change::removal, {}, {});
  removed_.clear();
}

void Arrays::drop_batch() {
  for (auto& [name, array] : table_) {
    array.is_planned = false;
    array.change.reset();
    array.runs.clear();
  }
}

}  // namespace perdure::stream
