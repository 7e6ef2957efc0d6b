#include "heap/engines/checkpoint/folder.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <vector>

#include "heap/engines/checkpoint/snapshot.hpp"
#include "support/temp_dir.hpp"

namespace perdure::detail::checkpoint {
namespace {

TEST(Folder, ReusesNoSegmentThatAPinnedReaderStillReads) {
  const testing::TempDir directory;
  const auto open = [&](const char* options) {
    return HeapDirectory(
        directory / "heap", Options::parse(options), HeapDirectory::Existing::open,
        [](Medium& medium, const Uuid& owner) { Snapshot::create(medium, owner, {tib, gib, 0, 0}); });
  };
  HeapDirectory heap = open("medium=dax-emulated");
  const Snapshot empty = Snapshot::open_as_writer(heap);
  log::Writer writer(heap.medium(), empty.log.view(), empty.log.span(), false);
  Folder folder(heap, writer, empty.image, [](const std::exception_ptr& /*failure*/) {});
  DeltaEncoder encoder;
  const auto commit = [&](log::RecordBuffer& buffer, std::size_t size) { writer.commit(buffer, size); };
  const auto fill_segments = [&](std::uint64_t chunk, const std::vector<std::byte>& bytes) {
    for (int count = 0; count < 30; ++count) {
      encoder.add_words(chunk * chunk_bytes, bytes, commit);
      encoder.finish(commit);
    }
    heap.publish_epoch(writer.durable_batch());
  };

  const std::vector first(8 * kib, std::byte{1});
  fill_segments(1, first);
  HeapDirectory reading = open("readonly");
  const Snapshot pinned = Snapshot::open_as_reader(reading);
  folder.fold(Folder::Readers::yield_to);
  ASSERT_EQ(folder.fold_count(), 1);
  fill_segments(2, std::vector(8 * kib, std::byte{2}));

  const Mapping memory(chunk_bytes);
  EXPECT_TRUE(std::ranges::equal(pinned.read_chunk(1, memory.bytes()).memory.first(first.size()), first));
}

}  // namespace
}  // namespace perdure::detail::checkpoint
