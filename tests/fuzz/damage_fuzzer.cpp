// Damages a heap's files as a disk or a careless hand would, and mends no checksum. The heap must then be
// refused or give its exact content. Only damage to the end of the unsealed log may pass for a crash.

#include <algorithm>
#include <array>

#include "fuzz/support/delta_model.hpp"
#include "fuzz/support/heap_checks.hpp"
#include "fuzz/support/input.hpp"
#include "fuzz/support/sample_heap.hpp"

namespace perdure::fuzz {
namespace {

using Sector = std::array<std::byte, sector_bytes>;

/// By file, the offsets of the sectors that are not zeros.
auto find_used_sectors(const SampleHeap& heap) {
  std::map<std::string, std::vector<std::uint64_t>> used;
  for (const std::string& name : heap.file_names()) {
    const Bytes file = heap.original(name);
    for (std::uint64_t at = 0; at < file.size(); at += sector_bytes) {
      if (!is_all_zero(file.subspan(at, std::min(sector_bytes, file.size() - at)))) used[name].push_back(at);
    }
  }
  return used;
}

void damage(SampleHeap& heap, Input& input) {
  static const auto used_sectors = find_used_sectors(heap);
  const std::string& name = input.one_of(heap.file_names());
  const std::unique_ptr<File> file = heap.edit(name);
  const std::uint64_t offset = input.one_of(used_sectors.at(name));
  Sector sector{};
  switch (input.below(8)) {
    case 0:
      return heap.remove(name);
    case 1:
      return file->resize(offset + input.below(sector_bytes));
    case 2:
      return file->write(offset, sector);
    case 3: {
      const std::string& source = input.one_of(heap.file_names());
      heap.edit(source)->read(input.one_of(used_sectors.at(source)), sector);
      return file->write(offset, sector);
    }
    default:
      file->read(offset, sector);
      // Most sectors have their fields at the start.
      input.mutate(MutableBytes(sector).first(input.flag() ? sector_bytes : line_bytes));
      return file->write(offset, sector);
  }
}

/// Whether the first `size_bytes` of `record` are as they were.
bool is_untouched(const SampleHeap& heap, const StoredRecord& record, std::size_t size_bytes) {
  const std::string name = log::Segment::name_of(record.segment);
  std::vector<std::byte> now(size_bytes);
  heap.medium().open(name, Access::read)->read(record.offset, now);
  return same_bytes(now, heap.original(name).subspan(record.offset, size_bytes));
}

void run(Input input) {
  SampleHeap& heap = SampleHeap::fresh();
  do {
    damage(heap, input);
  } while (input.goes_on());

  const std::optional<std::uint64_t> epoch = read_sample_epoch(heap.path());
  const bool verifies = is_sound(heap.path());
  if (!epoch) return require(!verifies, "verify finds the damage that reading does");
  require(*epoch >= heap.anchor().durable_batch, "no epoch is lost that the anchor calls durable");
  for (const StoredRecord& record : heap.records()) {
    if (record.header.durable_batch > *epoch) {
      require(!is_untouched(heap, record, sizeof record.header),
              "no epoch is lost that a record calls durable");
    } else if (record.header.batch > *epoch) {
      require(!is_untouched(heap, record, sizeof record.header + record.payload.size()),
              "no whole epoch is lost");
    }
  }
}

}  // namespace
}  // namespace perdure::fuzz

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  perdure::fuzz::run({data, size});
  return 0;
}
