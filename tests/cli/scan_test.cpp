#include <algorithm>
#include <optional>
#include <random>

#include "fixture.hpp"

namespace perdure::testing {
namespace {

class Scan : public CommandTest {
 protected:
  /// The keys that a scan prints, with a space after each.
  std::string keys(std::vector<std::string> options) {
    options.insert(options.begin(), {"scan", "h"});
    const ProcessResult result = perdure(options);
    EXPECT_THAT(result, succeeds());
    std::string text = result.out;
    std::erase(text, '\t');
    std::ranges::replace(text, '\n', ' ');
    return text;
  }

  void store_keys(const std::vector<std::string>& keys) {
    Records records;
    for (const std::string& key : keys) records[key] = "";
    store(records);
  }
};

TEST_F(Scan, GoesInTheOrderOfUnsignedBytes) {
  store({{"é", "4"}, {"a", "2"}, {"Z", "1"}, {"ab", "3"}});
  EXPECT_THAT(perdure({"scan", "h"}), prints("Z\t1\na\t2\nab\t3\né\t4\n"));
}

TEST_F(Scan, FromIsIncludedAndToIsNotInEitherDirection) {
  store_keys({"a", "b", "c", "d"});
  EXPECT_EQ(keys({"--from", "b", "--to", "d"}), "b c ");
  EXPECT_EQ(keys({"--from", "b", "--to", "d", "--reverse"}), "c b ");
  EXPECT_EQ(keys({"--from", "aa", "--to", "cc"}), "b c ");
  EXPECT_EQ(keys({"--from", "aa", "--to", "cc", "--reverse"}), "c b ");
  EXPECT_EQ(keys({"--from", "d", "--to", "a"}), "");
  EXPECT_EQ(keys({"--to", "", "--reverse"}), "");
}

TEST_F(Scan, LimitCountsFromWhereTheScanStarts) {
  store_keys({"a", "b", "c"});
  EXPECT_EQ(keys({"--limit", "2"}), "a b ");
  EXPECT_EQ(keys({"--limit", "2", "--reverse"}), "c b ");
  EXPECT_EQ(keys({"--limit", "9"}), "a b c ");
  EXPECT_EQ(keys({"--limit", "0"}), "");
}

TEST_F(Scan, APrefixMayEndInTheHighestByte) {
  store_keys({"a", "a\xff", "a\xff\xff", "b", "\xff", "\xffz"});
  EXPECT_EQ(keys({"--prefix", "a\xff", "--reverse"}), R"(a\xff\xff a\xff )");
  EXPECT_EQ(keys({"--prefix", R"(\xff)", "--escaped"}), R"(\xff \xffz )");
  EXPECT_EQ(keys({"--prefix", "\xff", "--reverse"}), R"(\xffz \xff )");
}

TEST_F(Scan, AnyMixOfOptionsSelectsWhatAFilterWould) {
  std::mt19937 random(1);
  const auto random_key = [&](unsigned longest) {
    std::string key(random() % (longest + 1), ' ');
    for (char& letter : key) letter = "abc"[random() % 3];
    return key;
  };
  Records records;
  while (records.size() < 60) records[random_key(4)] = "v";
  store(records);

  for (int trial = 0; trial < 40; ++trial) {
    const std::string from = random_key(2);
    const std::string prefix = random_key(2);
    const std::optional<std::string> to = trial % 4 < 2 ? std::optional(random_key(3)) : std::nullopt;
    const bool reverse = trial % 2 == 1;
    std::vector<std::string> arguments = {"scan", "h", "--from", from, "--prefix", prefix};
    if (to) arguments.insert(arguments.end(), {"--to", *to});
    if (reverse) arguments.emplace_back("--reverse");

    std::string expected;
    for (const auto& [key, value] : records) {
      if (key < from || (to && key >= *to) || !key.starts_with(prefix)) continue;
      expected.insert(reverse ? 0 : expected.size(), key + "\tv\n");
    }
    EXPECT_THAT(perdure(arguments), prints(expected)) << ::testing::PrintToString(arguments);
  }
}

TEST_F(Scan, TextStaysReadableAndControlsAreEscaped) {
  store({{"1 text", "naïve 東京 😀"},
         {"2 controls", "\x1b[2J\x7f\t\r\n\\"},
         {"3 wide controls", "\xc2\x9b \xe2\x80\xa8 \xef\xbb\xbf"},
         {"4 not UTF-8", "\xe9 \xc0\x80 \xed\xa0\x80 \xf4\x90\x80\x80 \xe6\x9d"}});
  EXPECT_THAT(perdure({"scan", "h"}),
              prints(as_lines({{"1 text", "naïve 東京 😀"},
                               {"2 controls", R"(\x1b[2J\x7f\t\r\n\\)"},
                               {"3 wide controls", R"(\xc2\x9b \xe2\x80\xa8 \xef\xbb\xbf)"},
                               {"4 not UTF-8", R"(\xe9 \xc0\x80 \xed\xa0\x80 \xf4\x90\x80\x80 \xe6\x9d)"}})));
}

}  // namespace
}  // namespace perdure::testing
