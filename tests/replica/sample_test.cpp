// A member's directory from the first release that had them. tests/format/maker made it.

#include <gtest/gtest.h>
#include <perdure/map.hpp>
#include <perdure/replica.hpp>

#include "support/temp_dir.hpp"

namespace perdure::testing {
namespace {

TEST(Member1, StartsAndRunsTheTailOfItsLog) {
  const TempDir directory;
  std::filesystem::copy(MEMBER_SAMPLE, directory / "member", std::filesystem::copy_options::recursive);
  const std::uint64_t stored = Heap::open(directory / "member", "readonly").root<Map>("default").size();
  ASSERT_GT(stored, 0U);
  ASSERT_LT(stored, 45U);

  replica::MapService service;
  replica::MemberOptions options;
  options.address = "127.64.0.1:19000";
  options.peers = {options.address};
  const replica::Member member = replica::Member::start(directory / "member", service, options);
  replica::MapClient map({options.peers, {}, std::chrono::seconds(30)});
  EXPECT_EQ(map.size(), 45U);
  EXPECT_EQ(map.get("key 1"), "value 1");
  EXPECT_EQ(map.get("key 45"), "value 45");
  EXPECT_TRUE(map.put("key 46", "value 46"));
}

}  // namespace
}  // namespace perdure::testing
