// A heap from the first release that had vectors, strings, queues, priority queues and graphs.

#include <gmock/gmock.h>

#include "format/sample_containers.hpp"
#include "format/sample_copy.hpp"

namespace perdure::sample {
namespace {

TEST(Containers1, AreSoundAndHoldWhatWasPutInThem) {
  const SampleCopy copy("containers.heap");
  EXPECT_THAT(Heap::verify(copy.path).problems, ::testing::IsEmpty());
  Heap old_heap = Heap::open(copy.path, "readonly");
  Heap new_heap = Heap::open(copy.folder / "new", "durability=none");
  const Containers stored(old_heap);
  const Containers expected(new_heap);
  expected.fill();
  EXPECT_TRUE(stored.tagged == expected.tagged);
  EXPECT_TRUE(stored.text == "some text" && stored.empty.empty());
  EXPECT_THAT(stored.queue, ::testing::ElementsAre(2, 3, 4));
  EXPECT_TRUE(stored.votes == expected.votes && stored.votes.top(30) == expected.votes.top(30));
  EXPECT_TRUE(stored.graph == expected.graph && stored.graph.in_degree(5) == 300);
}

}  // namespace
}  // namespace perdure::sample
