// Logs one more epoch that changes the superblock, the allocator's tables, roots or containers, as a wild
// write would. No checksum fails. `Heap::verify` must survive that, and what it passes must be usable.

#include "base/mapping.hpp"
#include "containers/hash_map/layout.hpp"
#include "fuzz/support/heap_checks.hpp"
#include "fuzz/support/input.hpp"
#include "fuzz/support/sample_heap.hpp"
#include "heap/allocator/stored_chunk.hpp"
#include "heap/engines/checkpoint/image.hpp"

namespace perdure::fuzz {
namespace {

using detail::Block;
using detail::chunk_bytes;
using detail::ChunkHeader;
using detail::Superblock;
namespace checkpoint = detail::checkpoint;

/// The sample's memory, and the places in it that hold structure.
struct Anatomy {
  explicit Anatomy(const SampleHeap& heap) {
    const checkpoint::LogIndex index(
        log::View::open(heap.medium(), heap.owner(), heap.anchor(), Access::read), std::nullopt);
    const auto image =
        checkpoint::Image::open(heap.medium(), heap.owner(),
                                checkpoint::AnchorFields::from(heap.anchor().owner_fields), Access::read);
    for (const std::uint64_t chunk : {0, 1}) {
      static_cast<void>(
          image.read_chunk(chunk, index, memory.bytes().subspan(chunk * chunk_bytes, chunk_bytes)));
    }
    kinds = {{{offsetof(Superblock, last_chunk), 3 * word_bytes},
              {offsetof(Superblock, allocated_bytes), word_bytes},
              {offsetof(Superblock, chunks), word_bytes}},
             {{chunk_bytes, sizeof(ChunkHeader::pages)}},
             {}};
    for (std::uint64_t page = 0; page < detail::pages_per_chunk; ++page) {
      kinds.back().push_back(
          {chunk_bytes + offsetof(ChunkHeader, allocated) + page * sizeof(detail::BlockBits), word_bytes});
    }
    // Each block size is a kind, so that the few roots and inner nodes count as much as the many leaves.
    std::map<std::uint64_t, std::vector<Block>> by_size;
    detail::for_each_block(memory.data(), 1, [&](Block block) {
      const bool is_node = block.size_bytes <= sizeof(hash_map::Segment);
      by_size[block.size_bytes].push_back({block.offset, is_node ? block.size_bytes : word_bytes});
    });
    for (const auto& [size_bytes, blocks] : by_size) kinds.push_back(blocks);
    // A hash map's fields would be lost among its counters and slots.
    for (const std::uint64_t size_bytes : {sizeof(hash_map::Header), sizeof(hash_map::Segment)}) {
      for (Block& block : kinds.emplace_back(by_size.at(size_bytes))) block.size_bytes = 2 * line_bytes;
    }
  }

  Mapping memory{2 * chunk_bytes};
  std::vector<std::vector<Block>> kinds;
};

void add_change(const Anatomy& anatomy, Input& input, std::vector<std::byte>& payload) {
  const auto append = [&](Bytes bytes) { payload.insert(payload.end(), bytes.begin(), bytes.end()); };
  const Block place = input.one_of(input.one_of(anatomy.kinds));
  const auto size_bytes = static_cast<std::uint32_t>(place.size_bytes);
  append(bytes_of(checkpoint::RunHeader{static_cast<std::uint32_t>(detail::chunk_of(place.offset)),
                                        std::uint32_t{sizeof(checkpoint::ChangeHeader)} + size_bytes}));
  append(
      bytes_of(checkpoint::ChangeHeader{static_cast<std::uint32_t>(place.offset % chunk_bytes / word_bytes),
                                        size_bytes / std::uint32_t{word_bytes}, 0}));
  append(anatomy.memory.bytes().subspan(place.offset, size_bytes));
  do {
    input.mutate(MutableBytes(payload).last(size_bytes));
  } while (input.goes_on());
}

void run(Input input) {
  SampleHeap& heap = SampleHeap::fresh();
  static const Anatomy anatomy(heap);
  StoredRecord record = heap.next_record();
  do {
    add_change(anatomy, input, record.payload);
  } while (input.goes_on() && record.payload.size() < 8 * kib);
  record.header.payload_bytes = static_cast<std::uint32_t>(record.payload.size());
  heap.write_record(std::move(record));
  if (is_sound(heap.path())) require_usable(heap.path());
}

}  // namespace
}  // namespace perdure::fuzz

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  perdure::fuzz::run({data, size});
  return 0;
}
