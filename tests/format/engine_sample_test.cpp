// Heaps of the redo and undo engines, which a crash caught in the middle of a transaction.

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <perdure/perdure.hpp>

#include "format/sample_copy.hpp"
#include "format/sample_ledger.hpp"

namespace perdure::sample {
namespace {

class EngineSample : public ::testing::TestWithParam<std::string> {};
INSTANTIATE_TEST_SUITE_P(, EngineSample, ::testing::Values("redo", "undo"),
                         [](const auto& test) { return test.param; });

TEST_P(EngineSample, OpensWithWhatWasCommittedAndNoMore) {
  const SampleCopy copy(GetParam() + ".heap");
  for (const char* const options : {"readonly", "medium=dax-emulated", "readonly"}) {
    EXPECT_THAT(Heap::verify(copy.path).problems, ::testing::IsEmpty());
    Heap heap = Heap::open(copy.path, options);
    EXPECT_EQ(heap.stats().engine, GetParam());
    EXPECT_EQ(heap.root<Ledger>("ledger").bytes, committed_ledger.bytes);
    const auto& map = heap.root<Map>("map");
    EXPECT_EQ(map.size(), 2U);
    EXPECT_EQ(map.get("small"), "a value with a block of its own");
    EXPECT_TRUE(map.get("huge") == huge_value());
  }
}

}  // namespace
}  // namespace perdure::sample
