#include <fcntl.h>

#include <cstdlib>
#include <random>

#include "cli/stream/assembly.hpp"
#include "stream/writing/rank_log.hpp"
#include "stream_fixture.hpp"
#include "support/errors.hpp"

namespace perdure::testing {
namespace {

using ::testing::EndsWith;

using StreamGet = StreamCommandTest;

/// As `numpy.save` writes it.
std::string npy_file(std::string header, const std::string& content) {
  header.resize(117, ' ');
  return std::string("\x93NUMPY\1\0\x76\0", 10) + header + "\n" + content;
}

TEST_F(StreamGet, WritesWhatNumPyDoes) {
  using enum ElementType;
  const auto expect_file = [&](const ArrayLayout& layout, const std::string& header) {
    const std::string content = every_byte().substr(0, layout.size_bytes());
    put(0, header, layout, content);
    EXPECT_THAT(stream({"get", "s", header}), prints(npy_file(header, content)));
  };
  expect_file({float64, {2, 3}, {2, 0}, {4, 3}},
              "{'descr': '<f8', 'fortran_order': False, 'shape': (2, 3), }");
  expect_file({int16, {2, 3}, {}, {}, true}, "{'descr': '<i2', 'fortran_order': True, 'shape': (2, 3), }");
  expect_file({bytes, {5}}, "{'descr': '|u1', 'fortran_order': False, 'shape': (5,), }");
  expect_file({boolean, {2}}, "{'descr': '|b1', 'fortran_order': False, 'shape': (2,), }");
  expect_file({complex128}, "{'descr': '<c16', 'fortran_order': False, 'shape': (), }");
  expect_file({uint32, {0, 7}}, "{'descr': '<u4', 'fortran_order': False, 'shape': (0, 7), }");
}

TEST_F(StreamGet, ChoosesTheVersionAndRankOrAnswersNo) {
  simulate(0, 2);
  simulate(1, 3);
  EXPECT_THAT(stream({"get", "s", "a"}), prints(EndsWith("\n\2\3\4\5")));
  EXPECT_THAT(stream({"get", "s", "a", "--version", "1"}), prints(EndsWith("\n\1\2\3\4")));
  EXPECT_THAT(stream({"get", "s", "a", "--rank", "1"}), prints(EndsWith("\n\3\4\5\6")));
  EXPECT_THAT(stream({"get", "s", "b", "-o", "b.npy"}), answers_no());
  EXPECT_FALSE(std::filesystem::exists(directory_ / "b.npy"));
  for (const std::string version : {"0", "3"})
    EXPECT_THAT(stream({"get", "s", "a", "--version", version}), answers_no());
  EXPECT_THAT(stream({"get", "s", "a", "--rank", "2"}), is_refused("no rank 2"));
  EXPECT_THAT(stream({"get", "s", "a", "--global"}), is_refused("without global offsets"));
}

TEST_F(StreamGet, AFileIsReplacedOnlyByAWholeOne) {
  simulate(0, 1, 9 * mib);
  std::filesystem::create_directory(directory_ / "out");
  write_file("out/a.npy", "old");
  EXPECT_THAT(shell("ulimit -f 100; perdure stream get s a -o out/a.npy"),
              is_refused("out/a.npy: cannot write"));
  EXPECT_EQ(files_of("out"), (Records{{"a.npy", "old"}}));
  EXPECT_THAT(stream({"get", "s", "a", "-o", "out/a.npy"}), prints(""));
  const Records files = files_of("out");
  ASSERT_EQ(files.size(), 1);
  const ArrayView stored = Store::open(store_path_, 0, "readonly").view("a", 1);
  EXPECT_TRUE(files.at("a.npy").substr(128) ==
              std::string_view(reinterpret_cast<const char*>(stored.bytes.data()), 9 * mib));
  EXPECT_THAT(stream({"get", "s", "a", "-o", "none/a.npy"}), is_refused("none/a.npy"));
}

TEST_F(StreamGet, ATerminalGetsNoBinary) {
  simulate(0, 1);
  const Descriptor screen([] { return ::posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC); });
  ASSERT_EQ(::unlockpt(screen.get()), 0);
  EXPECT_THAT(shell(std::string("perdure stream get s a >") + ::ptsname(screen.get())),
              is_refused("Give -o FILE"));
}

TEST_F(StreamGet, GlobalAssemblesTheNewestVersionThatAllRanksHave) {
  put(0, "t", {ElementType::uint8, {2, 2}, {0, 0}, {2, 3}}, "abde");
  EXPECT_THAT(stream({"get", "s", "t", "--global"}),
              is_refused("no rank here holds uint8[2, 1] at [0, 2] of [2, 3]"));
  put(1, "t", {ElementType::uint8, {2, 1}, {0, 2}, {2, 3}}, "cf");
  put(1, "t", {ElementType::uint8, {2, 1}, {0, 2}, {2, 3}}, "CF");
  EXPECT_THAT(stream({"get", "s", "t", "--global"}),
              prints(npy_file("{'descr': '|u1', 'fortran_order': False, 'shape': (2, 3), }", "abcdef")));
  put(2, "t", {ElementType::int8, {2, 1}, {0, 2}, {2, 3}}, "cf");
  EXPECT_THAT(stream({"get", "s", "t", "--global"}), is_refused("do not fit together"));
}

TEST_F(StreamGet, APartOfOneRowFitsEitherOrder) {
  put(0, "t", {ElementType::uint8, {1, 2}, {0, 0}, {3, 2}}, "ad");
  put(1, "t", {ElementType::uint8, {2, 2}, {1, 0}, {3, 2}, true}, "bcef");
  EXPECT_THAT(stream({"get", "s", "t", "--global"}),
              prints(npy_file("{'descr': '|u1', 'fortran_order': True, 'shape': (3, 2), }", "abcdef")));
}

TEST_F(StreamGet, GlobalRefusesPartsOfDifferentRuns) {
  put(0, "t", {ElementType::uint8, {1}, {0}, {2}}, "a");
  // As a collective open does.
  stream::RankLog::create(store_path_, {Uuid::generate(), 1}, {})->resume(0, {Uuid::generate(), 1}, {1, 1});
  put(1, "t", {ElementType::uint8, {1}, {1}, {2}}, "b");
  EXPECT_THAT(stream({"get", "s", "t", "--global"}), is_refused("rank 1 is of another run"));
}

TEST(Assembly, MatchesPaintingThePartsElementByElement) {
  std::mt19937_64 random(1);
  int gapless_rounds = 0;
  for (int round = 0; round < 300; ++round) {
    const bool is_column_major = round % 2 == 0;
    Shape whole(1 + random() % 3);
    for (std::uint64_t& length : whole) length = 1 + random() % 4;
    constexpr std::uint16_t unpainted = 0xffff;
    std::vector<std::uint16_t> painted(ArrayLayout{.shape = whole}.size_bytes(), unpainted);
    std::vector<cli::ArrayPart> parts;
    for (int rank = 0; rank < 8; ++rank) {
      ArrayLayout layout = {ElementType::uint16, {}, {}, whole, is_column_major};
      for (const std::uint64_t length : whole) {
        layout.shape.push_back(1 + random() % length);
        layout.global_offset.push_back(random() % (length - layout.shape.back() + 1));
      }
      std::vector<std::uint16_t> content(layout.size_bytes() / 2);
      std::iota(content.begin(), content.end(), 100 * rank);
      for (std::uint64_t index = 0; index < content.size(); ++index) {
        std::uint64_t place = 0;
        for (std::uint64_t step = 0, rest = index, stride = 1; step < whole.size(); ++step) {
          const std::size_t axis = is_column_major ? step : whole.size() - 1 - step;
          place += (layout.global_offset[axis] + rest % layout.shape[axis]) * stride;
          rest /= layout.shape[axis];
          stride *= whole[axis];
        }
        if (painted[place] == unpainted) painted[place] = content[index];
      }
      parts.push_back({rank, layout, [content](std::uint64_t offset_bytes, MutableBytes out) {
                         ASSERT_LE(offset_bytes + out.size(), 2 * content.size());
                         std::memcpy(out.data(), content.data() + offset_bytes / 2, out.size());
                       }});
    }
    if (std::ranges::count(painted, unpainted) != 0) {
      EXPECT_THAT([&] { return cli::Assembly("a", parts); }, fails_with(ErrorCode::invalid_argument, "gap"));
      continue;
    }
    ++gapless_rounds;
    cli::Assembly assembly("a", parts);
    std::vector<std::uint16_t> assembled(painted.size());
    for (std::size_t at = 0, length = 0; at < assembled.size(); at += length) {
      length = 1 + random() % (assembled.size() - at);
      assembly.read(2 * at, std::as_writable_bytes(std::span(assembled).subspan(at, length)));
    }
    ASSERT_EQ(assembled, painted) << round;
  }
  EXPECT_GT(gapless_rounds, 100);
  EXPECT_LT(gapless_rounds, 300);
}

}  // namespace
}  // namespace perdure::testing
