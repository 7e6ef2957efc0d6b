// Changes a chunk of the image and gives it a seal of any epoch and length, as a fold that was cut short
// might. The chunk must load as the model says. With a wrong checksum in that seal it must be refused.

#include <perdure/error.hpp>

#include <algorithm>
#include <array>

#include "base/checksum.hpp"
#include "base/mapping.hpp"
#include "fuzz/support/delta_model.hpp"
#include "fuzz/support/input.hpp"
#include "fuzz/support/sample_heap.hpp"
#include "heap/engines/checkpoint/image.hpp"

namespace perdure::fuzz {
namespace {

using detail::chunk_bytes;
namespace checkpoint = detail::checkpoint;

void change_image(SampleHeap& heap, std::uint64_t chunk, Input& input) {
  const std::unique_ptr<File> image = heap.edit("image");
  std::array<std::byte, block_bytes> block{};
  const std::uint64_t offset = std::max(chunk * chunk_bytes + input.below(256) * block_bytes, block_bytes);
  image->read(offset, block);
  input.mutate(block);
  image->write(offset, block);
}

/// Fills `memory` with the chunk, and returns the checksum that `seal` should have.
std::uint64_t rebuild(const SampleHeap& heap, std::uint64_t chunk, const checkpoint::Seal& seal,
                      MutableBytes memory) {
  const MutableBytes sealed =
      memory.first(std::min<std::size_t>(seal.used_blocks * block_bytes, chunk_bytes));
  heap.medium().open("image", Access::read)->read(chunk * chunk_bytes, sealed);
  if (chunk == 0) std::memset(memory.data(), 0, block_bytes);
  const auto replay_log = [&](bool through_seal) {
    for (const StoredRecord& record : heap.records()) {
      if ((record.header.batch <= seal.epoch) != through_seal) continue;
      const std::vector<Run> runs = split_into_runs(record.payload).value();
      for (const Run& run : runs) {
        if (run.chunk == chunk) require(replay(run.changes, memory), "the sample's log is well-formed");
      }
    }
  };
  replay_log(true);
  const std::uint64_t sum = checksum(sealed, heap.owner().seed(chunk, seal.epoch));
  replay_log(false);
  return sum;
}

void run(Input input) {
  SampleHeap& heap = SampleHeap::fresh();
  const auto fields = checkpoint::AnchorFields::from(heap.anchor().owner_fields);
  const std::uint64_t chunk = input.below(fields.sealed_chunks + 1);
  checkpoint::Seal seal;
  seal.epoch = input.below(heap.records().back().header.batch + 1);
  seal.used_blocks = input.below(input.flag() ? 1 << 16 : checkpoint::blocks_per_chunk + 2);
  while (input.goes_on()) change_image(heap, chunk, input);

  const Mapping expected(chunk_bytes);
  seal.checksum = rebuild(heap, chunk, seal, expected.bytes());
  const bool has_right_checksum = input.below(4) != 1;
  if (!has_right_checksum) seal.checksum ^= std::uint64_t{1} << input.below(64);
  heap.edit("image.sums")->write(sector_bytes + chunk * sizeof seal, bytes_of(seal));
  const bool is_valid = has_right_checksum && seal.used_blocks <= checkpoint::blocks_per_chunk;

  const checkpoint::LogIndex index(log::View::open(heap.medium(), heap.owner(), heap.anchor(), Access::read),
                                   std::nullopt);
  const auto image = checkpoint::Image::open(heap.medium(), heap.owner(), fields, Access::read);
  const Mapping actual(chunk_bytes);
  try {
    const checkpoint::ChunkContent content = image.read_chunk(chunk, index, actual.bytes());
    require(is_valid, "a wrong seal is refused");
    require(same_bytes(actual.bytes(), expected.bytes()), "a chunk is its image with the log on top");
    require(is_all_zero(actual.bytes().subspan(content.used_bytes)), "all past used_bytes is zeros");
  } catch (const Error& error) {
    require(!is_valid && error.code() == ErrorCode::damaged, error.what());
  }
}

}  // namespace
}  // namespace perdure::fuzz

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  perdure::fuzz::run({data, size});
  return 0;
}
