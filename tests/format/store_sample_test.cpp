// A store of arrays, and its archive, from the first release that had them.

#include <gmock/gmock.h>
#include <perdure/store.hpp>

#include "format/sample_copy.hpp"

namespace perdure::sample {
namespace {

TEST(Store1, IsSoundAndHoldsEachVersion) {
  const SampleCopy copy("store-1");
  EXPECT_THAT(Store::verify(copy.path / "run.store", 0).problems, ::testing::IsEmpty());
  Store store = Store::open(copy.path / "run.store", 0, "keep=all");
  EXPECT_EQ(store.describe(1).attributes, (Attributes{{"step", -10}, {"time", 0.25}, {"note", "first"}}));
  EXPECT_EQ(store.view("field", 1).as<double>().back(), 1499);
  EXPECT_EQ(store.view("passing", 2).as<std::int32_t>()[0], 7);
  const std::vector<ArrayInfo> arrays = store.describe(3).arrays;
  ASSERT_EQ(arrays.size(), 2);
  EXPECT_EQ(arrays[0].layout.to_string(), "complex64[0, 3] in column-major order");
  EXPECT_EQ(arrays[1].layout.to_string(), "float64[30, 50] at [60, 0] of [120, 50]");
  EXPECT_EQ(store.view("field", store.snapshot()).as<double>().back(), -1);
}

TEST(Store1, RestartsFromItsArchive) {
  const SampleCopy copy("store-1");
  Store store = Store::open(copy.path / "new.store", 0, "archive=" + (copy.path / "archive").string());
  EXPECT_EQ(store.latest(), 2);
  EXPECT_THAT(store.array<double>("field", {30, 50}, {60, 0}, {120, 50}).last(2),
              ::testing::ElementsAre(1498, -1));
}

}  // namespace
}  // namespace perdure::sample
