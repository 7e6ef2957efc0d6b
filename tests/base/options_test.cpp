#include "base/options.hpp"

#include <gtest/gtest.h>

#include "base/format.hpp"
#include "support/errors.hpp"

namespace perdure {
namespace {

using namespace std::chrono_literals;
using testing::fails_with;

TEST(Options, AnEmptyStringGivesTheDefaults) {
  const Options options = Options::parse("");
  EXPECT_EQ(options.epoch, 64ms);
  EXPECT_EQ(options.granularity, Options::Granularity::line);
  EXPECT_FALSE(options.readonly);
}

TEST(Options, AreReadAsPeopleTypeThem) {
  const Options options = Options::parse(
      " epoch = 1.5 s, readonly,max_size=2GB,, address=0x2000_0000_0000,tracker=Compare,huge_pages=no,\r\n");
  EXPECT_EQ(options.epoch, 1500ms);
  EXPECT_TRUE(options.readonly);
  EXPECT_EQ(options.max_size_bytes, 2 * gib);
  EXPECT_EQ(options.address, 0x2000'0000'0000);
  EXPECT_EQ(options.tracker, Options::Tracker::compare);
  EXPECT_FALSE(options.huge_pages);
}

TEST(Options, DescribePersistentMemory) {
  const Options options = Options::parse(
      "medium=dax-emulated,write_back=CLFLUSHOPT,non_temporal=off,domain=caches,fence_delay=1.5us");
  EXPECT_EQ(options.medium, Options::Medium::dax_emulated);
  EXPECT_EQ(options.write_back, Options::WriteBack::clflushopt);
  EXPECT_FALSE(options.non_temporal);
  EXPECT_EQ(options.domain, Options::Domain::caches);
  EXPECT_EQ(options.fence_delay, 1500ns);
  EXPECT_EQ(Options::parse("fence_delay=500ns,fence_delay=0").fence_delay, 0ns);
}

TEST(Options, TheLastOfAKeyWins) {
  EXPECT_EQ(Options::parse("epoch=5ms,epoch=manual").epoch, std::nullopt);
  EXPECT_EQ(Options::parse("lock_wait=5s,lock_wait=0").lock_wait, 0s);
}

TEST(Options, MistakesAreRefusedByName) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"epcoh=1ms", "unknown option 'epcoh'"},
      {"epoch=64", "a time such as 64ms"},
      {"epoch=-1ms", "epoch"},
      {"epoch=nans", "epoch"},
      {"epoch=1us", "from 100us"},
      {"epoch", "epoch takes"},
      {"engine=paxos", "engine takes checkpoint or redo or undo"},
      {"write_back=wbinvd", "write_back takes auto or clwb"},
      {"domain=eadr", "domain takes auto or memory or caches"},
      {"fence_delay=500", "a time such as 500ns"},
      {"fence_delay=2ms", "from 0 to 1ms"},
      {"readonly=", "on or off"},
      {"max_size=1MiB", "from 8MiB"},
      {"max_size=0.1", "a size"},
      {"max_size=99999999999999999999T", "a size"},
      {"address=0x1000", "multiple of 1 GiB"},
      {"durability=none,readonly", "nothing to read"},
      {std::string(5000, ','), "4,096 bytes"},
  };
  for (const auto& bad : cases) {
    EXPECT_THAT([&] { Options::parse(bad.first); }, fails_with(ErrorCode::invalid_argument, bad.second))
        << bad.first;
  }
}

TEST(FormatSize, UsesTheLargestUnitThatFits) {
  EXPECT_EQ(format_size(1023), "1023 B");
  EXPECT_EQ(format_size(64 * kib), "64 KiB");
  EXPECT_EQ(format_size(3 * gib / 2), "1.5 GiB");
}

}  // namespace
}  // namespace perdure
