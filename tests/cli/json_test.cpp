#include <nlohmann/json.hpp>
#include <perdure/heap.hpp>

#include <algorithm>

#include "fixture.hpp"

namespace perdure::testing {
namespace {

using nlohmann::json;

class Json : public CommandTest {
 protected:
  json report(std::vector<std::string> arguments, const std::string& input = "") {
    arguments.emplace_back("--json");
    const ProcessResult result = perdure(arguments, input);
    EXPECT_THAT(result, succeeds());
    const auto is_plain = [](char byte) { return byte == '\n' || (byte >= ' ' && byte <= '~'); };
    EXPECT_TRUE(std::ranges::all_of(result.out, is_plain)) << result;
    return json::parse(result.out);
  }
};

TEST_F(Json, TextIsAStringAndOtherBytesAreHex) {
  store({{std::string("a\0\x1b\x7f\"", 5), "é😀"}, {"b", "\xff\x01"}, {"\xc3", ""}});
  EXPECT_EQ(report({"scan", "h"}), json::parse(R"([{"key": "a\u0000\u001b\u007f\"", "value": "é😀"},
                                                  {"key": "b", "value_hex": "ff01"},
                                                  {"key_hex": "c3", "value": ""}])"));
  EXPECT_EQ(report({"get", "h", "b"}), json::parse(R"({"key": "b", "value_hex": "ff01"})"));
}

TEST_F(Json, AnEmptyScanIsAnEmptyArray) {
  store({{"a", "1"}});
  EXPECT_EQ(report({"scan", "h", "--prefix", "z"}), json::array());
  EXPECT_EQ(report({"scan", "h", "--map", "absent"}), json::array());
}

TEST_F(Json, LoadCountsRecordsAndNewKeys) {
  EXPECT_EQ(report({"load", "h"}, "a\t1\na\t2\n"), json::parse(R"({"records": 2, "new_keys": 1})"));
}

TEST_F(Json, InfoAgreesWithTheLibrary) {
  store({{"a", "1"}, {"b", "2"}}, "m\xff");
  const Stats stats = Heap::open(heap_path_, "readonly").stats();
  const json info = report({"info", "h"});
  EXPECT_EQ(info.at("uuid"), stats.uuid);
  EXPECT_EQ(info.at("tracker"), stats.tracker);
  EXPECT_EQ(info.at("epoch"), stats.durable_epoch);
  EXPECT_EQ(info.at("allocated_bytes"), stats.allocated_bytes);
  EXPECT_EQ(info.at("heap_bytes"), stats.heap_bytes);
  EXPECT_EQ(info.at("max_size_bytes"), stats.max_size_bytes);
  EXPECT_GT(info.at("disk_bytes"), 0);
  ASSERT_EQ(info.at("roots").size(), 1U);
  EXPECT_EQ(info.at("roots")[0].at("name_hex"), "6dff");
  EXPECT_EQ(info.at("roots")[0].at("keys"), 2);
}

TEST_F(Json, UpkeepCommandsReport) {
  store(numbered_records(100));
  const json verified = report({"verify", "h"});
  EXPECT_EQ(verified.at("sound"), true);
  EXPECT_EQ(verified.at("problems"), json::array());
  EXPECT_EQ(verified.at("containers"), 1);

  const json copied = report({"backup", "h", "copy"});
  EXPECT_EQ(copied.at("destination"), "copy");
  EXPECT_EQ(copied.at("epoch"), verified.at("epoch"));

  const json compacted = report({"compact", "h"});
  EXPECT_EQ(compacted.at("disk_bytes"), report({"info", "h"}).at("disk_bytes"));
}

}  // namespace
}  // namespace perdure::testing
