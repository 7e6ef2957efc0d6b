#include <gtest/gtest.h>
#include <perdure/map.hpp>
#include <perdure/replica.hpp>

#include "support/addresses.hpp"
#include "support/temp_dir.hpp"

namespace perdure::testing::manual {
namespace {

#include "manual_example.inc"

TEST(Manual, ItsExampleCountsVisits) {
  const TempDir directory;
  const std::string address = free_addresses(1).front();
  for (int visit = 0; visit < 2; ++visit) count_a_visit(directory / "heap", address, address);
  EXPECT_EQ(Heap::open(directory / "heap", "readonly").root<Map>("counts").get("visits"), "2");
}

}  // namespace
}  // namespace perdure::testing::manual
