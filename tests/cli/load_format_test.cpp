#include <perdure/map.hpp>

#include <random>

#include "fixture.hpp"

namespace perdure::testing {
namespace {

using ::testing::FieldsAre;
using ::testing::HasSubstr;
using namespace std::string_literals;

enum class Order { little, big };

template <class Unit>
std::string encoded(const std::basic_string<Unit>& text, Order order) {
  std::string bytes;
  for (const Unit unit : text) {
    for (std::size_t at = 0; at < sizeof unit; ++at) {
      bytes.push_back(static_cast<char>(unit >> (8 * (order == Order::little ? at : sizeof unit - 1 - at))));
    }
  }
  return bytes;
}

class LoadFormat : public CommandTest {
 protected:
  /// What a new heap holds once it has loaded `content`, which must be the same from a file and a pipe.
  Records loaded(const std::string& content) {
    std::filesystem::remove_all(heap_path_);
    write_file("in.tsv", content);
    EXPECT_THAT(perdure({"load", "h", "in.tsv"}), succeeds());
    EXPECT_THAT(perdure({"load", "h", "--map", "piped"}, content), succeeds());
    Records records = stored();
    EXPECT_TRUE(stored("piped") == records);
    return records;
  }

  void expect_refusal(const std::string& content, const std::string& message) {
    write_file("in.tsv", content);
    EXPECT_THAT(perdure({"load", "new", "in.tsv"}), is_refused("in.tsv, " + message));
    EXPECT_THAT(perdure({"load", "new"}, content), is_refused("standard input, " + message));
    EXPECT_FALSE(std::filesystem::exists(directory_ / "new"));
  }

  const Records two_ = {{"é", "1"}, {"b", "😀"}};
};

TEST_F(LoadFormat, AnyLineEndWillDo) {
  for (const std::string content :
       {"é\t1\nb\t😀\n", "é\t1\r\nb\t😀\r\n", "é\t1\rb\t😀\r", "é\t1\r\r\nb\t😀\r\r\n", "é\t1\r\nb\t😀\n",
        "é\t1\nb\t😀", "é\t1\r\nb\t😀\r"}) {
    EXPECT_EQ(loaded(content), two_) << ::testing::PrintToString(content);
  }
}

TEST_F(LoadFormat, BlankLinesAreSkipped) {
  EXPECT_EQ(loaded("\n\r\né\t1\n   \n\nb\t😀\n\n "), two_);
  EXPECT_EQ(loaded(""), Records());
}

TEST_F(LoadFormat, SpacesQuotesAndHashesAreData) {
  EXPECT_EQ(loaded(" a \t b \n \t \n#c\t\"d\"\n"), (Records{{" a ", " b "}, {" ", " "}, {"#c", "\"d\""}}));
}

TEST_F(LoadFormat, ByteOrderMarksAreSkippedAlsoInJoinedFiles) {
  EXPECT_EQ(loaded("\ufeffé\t1\n\ufeffb\t😀\n"), two_);
  EXPECT_EQ(loaded("\ufeff"), Records());
}

TEST_F(LoadFormat, AKeyMayStartAsAByteOrderMarkDoes) {
  EXPECT_EQ(loaded("\ufefb\t1\n\uff21\t2\n"), (Records{{"\ufefb", "1"}, {"\uff21", "2"}}));
}

TEST_F(LoadFormat, WideTextWithAMarkIsConverted) {
  for (const Order order : {Order::little, Order::big}) {
    EXPECT_EQ(loaded(encoded(u"\ufeffé\t1\r\nb\t😀\r\n"s, order)), two_);
    EXPECT_EQ(loaded(encoded(U"\ufeffé\t1\nb\t😀"s, order)), two_);
    EXPECT_EQ(loaded(encoded(u"\ufeff"s, order)), Records());
  }
}

TEST_F(LoadFormat, CharactersAndEscapesMayStraddleReads) {
  // Each repeat has an odd number of units, so over many reads one ends at every place inside it.
  std::u16string wide = u"\ufeffk\t";
  std::string narrow = "k\t";
  std::string value;
  for (int repeat = 0; repeat < 250'000; ++repeat) {
    wide += u"😀\\x41東";
    narrow += "😀\\x41東";
    value += "😀A東";
  }
  EXPECT_TRUE(loaded(encoded(wide, Order::little)).at("k") == value);
  EXPECT_TRUE(loaded(narrow).at("k") == value);
}

TEST_F(LoadFormat, Utf16WithoutAMarkIsRefused) {
  for (const Order order : {Order::little, Order::big}) {
    expect_refusal(encoded(u"a\t1\n"s, order), "line 1: it holds a zero byte. If this is UTF-16");
    expect_refusal(encoded(u"東\t京"s, order), "line 1: it holds a zero byte. If this is UTF-16");
  }
}

TEST_F(LoadFormat, BrokenUtf16IsRefusedAtItsLine) {
  const std::u16string start = u"\ufeffa\t1\nb\t";
  expect_refusal(encoded(start + char16_t{0xd800} + u"x\n", Order::big), "line 2: it is not valid UTF-16BE");
  expect_refusal(encoded(start, Order::little) + "x",
                 "line 2: it ends in the middle of a UTF-16LE character");
}

TEST_F(LoadFormat, OtherEncodingsAreKeptAsBytes) {
  EXPECT_EQ(loaded("caf\xe9\t1\n"), (Records{{"caf\xe9", "1"}}));
}

TEST_F(LoadFormat, ABadRecordIsNamedByTheLineThatAnEditorShows) {
  expect_refusal("a,1\n", "line 1: 'a,1' has no tab");
  expect_refusal("a\t1\n\n\nb 2", "line 4: 'b 2' has no tab");
  expect_refusal("a\t1\r\n\r\nb\r\n", "line 3: 'b' has no tab. A record is KEY<TAB>VALUE. Nothing");
  expect_refusal("a\t1\r\rb\t2\t3\r", "line 3: it has more than one tab");
  expect_refusal("a\t1\nC:\\users\t2\n", "line 2: the key has a bad escape");
  for (const std::string escape : {"\\", "\\\n", "\\x", "\\x4", "\\x4g", "\\x-1", "\\0"}) {
    expect_refusal("a\t" + escape, "line 1: the value has a bad escape");
  }
}

TEST_F(LoadFormat, ACarriageReturnMeantAsDataIsRefusedWithTheFix) {
  const std::string fix =
      R"( has no tab. A record is KEY<TAB>VALUE, and a carriage return ends it; write \r)";
  expect_refusal("k\tone\rtwo\n", "line 2: 'two'" + fix);
  expect_refusal("one\rtwo\tv\n", "line 1: 'one'" + fix);
}

TEST_F(LoadFormat, TheKeyLimitCountsBytesAndNotEscapes) {
  std::string longest;
  for (std::size_t count = 0; count < Map::max_key_bytes; ++count) longest += "\\x6b";
  EXPECT_TRUE(loaded(longest + "\tv").contains(std::string(Map::max_key_bytes, 'k')));
  expect_refusal(longest + "k\tv", "line 1: the key is longer than the limit of 64 KiB");
}

TEST_F(LoadFormat, AnEmptySpreadsheetRowIsPointedOut) {
  EXPECT_THAT(perdure({"load", "h"}, "a\t1\n\t\n"),
              FieldsAre(0, ::testing::_, HasSubstr("line 2: a tab alone")));
  EXPECT_EQ(stored(), (Records{{"", ""}, {"a", "1"}}));
}

TEST_F(LoadFormat, EmptyColumnsAreSkippedOnlyAtTheEnd) {
  EXPECT_EQ(loaded("é\t1\t\r\nb\t😀\t\t"), two_);
  expect_refusal("a\t\t1\n", "line 1: it has more than one tab");
}

TEST_F(LoadFormat, AQuotedExportIsPointedOut) {
  EXPECT_THAT(perdure({"load", "h"}, "\"a\"\t\"1\"\n"), FieldsAre(0, ::testing::_, HasSubstr("in quotes")));
  EXPECT_EQ(stored(), (Records{{"\"a\"", "\"1\""}}));
  EXPECT_THAT(perdure({"load", "h"}, "\"a\"\t1\nb\t2\n"), succeeds());
}

TEST_F(LoadFormat, ADumpOfAnyBytesLoadsBackTheSame) {
  std::vector<Records> cases = {{{"", ""}, {"a", "ends in CR\r"}, {"b\r", "\\"}, {" ", " "}},
                                {{"\ufeffmark", "\ufeff"}},
                                {{"\xff\xfe", "looks like UTF-16"}},
                                {{every_byte(), every_byte()}},
                                {}};
  std::mt19937 random(1);
  const auto random_bytes = [&] {
    const std::string awkward = "\\\t\n\r xa0\0\x1b\xef\xbb\xbf\xc3\xa9\xff"s;
    std::string bytes(random() % 12, ' ');
    for (char& byte : bytes) byte = awkward[random() % awkward.size()];
    return bytes;
  };
  while (cases.back().size() < 2000) cases.back()[random_bytes()] = random_bytes();

  for (const Records& records : cases) {
    std::filesystem::remove_all(heap_path_);
    store(records);
    EXPECT_EQ(loaded(perdure({"dump", "h"}).out), records);
  }
}

}  // namespace
}  // namespace perdure::testing
