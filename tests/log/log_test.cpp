#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <optional>
#include <string>

#include "log/writer.hpp"
#include "medium/file_header.hpp"
#include "support/errors.hpp"
#include "support/temp_dir.hpp"

namespace perdure::log {
namespace {

using ::testing::ElementsAre;
using testing::fails_with;

class LogTest : public ::testing::TestWithParam<const char*> {
 protected:
  LogTest() {
    Writer::create(*medium, owner, 1, 0, {});
    reopen();
  }

  [[nodiscard]] AnchorFile::Reading anchor() const {
    return AnchorFile(open_required(*medium, AnchorFile::name, Access::read), owner, Access::read).read();
  }

  /// Drops the writer as a crash would, and returns the text of each whole batch.
  std::vector<std::string> reopen() {
    writer.reset();
    const View view = View::open(*medium, owner, anchor().anchor, Access::write);
    std::map<std::uint64_t, std::string> texts;
    const Span whole = scan(view, std::nullopt, [&](const Record& record) {
      texts[record.batch].append(reinterpret_cast<const char*>(record.payload.data()), record.payload.size());
    });
    writer.emplace(*medium, view, whole, !anchor().copies_agree);
    std::vector<std::string> batches;
    for (std::uint64_t batch = view.anchor.start.batch; batch < whole.end.batch; ++batch)
      batches.push_back(texts.at(batch));
    return batches;
  }

  std::size_t fill(std::string_view text) {
    std::ranges::copy(std::as_bytes(std::span(text)), buffer.payload().begin());
    return text.size();
  }
  void append(std::string_view text) { writer->append(buffer, fill(text)); }
  void commit(std::string_view text) { writer->commit(buffer, fill(text)); }

  [[nodiscard]] std::unique_ptr<File> segment(std::uint64_t number) const {
    return medium->open(Segment::name_of(number), Access::write);
  }

  static void flip(File& file, std::uint64_t offset) {
    std::byte byte{};
    file.read(offset, {&byte, 1});
    byte ^= std::byte{1};
    file.write(offset, {&byte, 1});
  }

  /// Small records take one unit each.
  void flip_in_record(std::uint64_t index, std::uint64_t at = sizeof(RecordHeader)) const {
    flip(*segment(1), Segment::first_offset + index * medium->tear_bytes() + at);
  }

  testing::TempDir directory;
  std::unique_ptr<Medium> medium = open_medium(directory / "log", Options::parse(GetParam()));
  Uuid owner = Uuid::generate();
  RecordBuffer buffer;
  std::optional<Writer> writer;
};

TEST_P(LogTest, BatchesComeBackWholeAcrossSegmentsAndOpenings) {
  const std::string large(max_payload_bytes, 'x');
  commit("one");
  append(large);
  append(large);
  commit("two");
  reopen();
  commit("");
  EXPECT_TRUE(reopen() == (std::vector<std::string>{"one", large + large + "two", ""}));
  EXPECT_GT(anchor().anchor.last_segment, 2);
}

TEST_P(LogTest, ABatchWithoutItsLastRecordIsDroppedWithItsSegments) {
  commit("kept");
  append(std::string(max_payload_bytes, 'x'));
  EXPECT_THAT(reopen(), ElementsAre("kept"));
  EXPECT_EQ(segment(2), nullptr);
  commit("next");
  EXPECT_THAT(reopen(), ElementsAre("kept", "next"));
}

TEST_P(LogTest, ATornLastBatchIsDropped) {
  commit("kept");
  commit("torn");
  flip_in_record(1);
  EXPECT_THAT(reopen(), ElementsAre("kept"));
}

TEST_P(LogTest, WhatAnEarlierCrashLeftBehindTheEndNeverReplays) {
  append("old");
  commit("old end");
  flip_in_record(0);
  EXPECT_THAT(reopen(), ElementsAre());
  append("new");
  EXPECT_THAT(reopen(), ElementsAre());
}

TEST_P(LogTest, DamageThatALaterRecordShowsToBeDurableIsAnError) {
  commit("first");
  commit("second");
  for (const std::uint64_t at :
       {std::uint64_t{0}, offsetof(RecordHeader, payload_bytes), sizeof(RecordHeader)}) {
    flip_in_record(0, at);
    EXPECT_THAT([&] { reopen(); }, fails_with(ErrorCode::damaged, "log.00000001"));
    flip_in_record(0, at);
  }
}

TEST_P(LogTest, TheLastBatchOfASealedOrRecoveredLogIsNoTornTail) {
  commit("sealed");
  writer->seal();
  flip_in_record(0);
  EXPECT_THAT([&] { reopen(); }, fails_with(ErrorCode::damaged, "was durable"));
  flip_in_record(0);
  reopen();
  commit("found");
  reopen();
  flip_in_record(1);
  EXPECT_THAT([&] { reopen(); }, fails_with(ErrorCode::damaged, "was durable"));
}

TEST_P(LogTest, ARecordCopiedToAnotherPlaceDoesNotCount) {
  append("part");
  std::array<std::byte, sector_bytes> record{};
  segment(1)->read(Segment::first_offset, record);
  const auto header = load_unaligned<RecordHeader>(record.data());
  EXPECT_TRUE(is_intact(header, owner.seed(1, Segment::first_offset)));
  EXPECT_FALSE(is_intact(header, owner.seed(2, Segment::first_offset)));
  EXPECT_FALSE(is_intact(header, owner.seed(1, Segment::first_offset + sector_bytes)));
  EXPECT_FALSE(is_intact(header, Uuid::generate().seed(1, Segment::first_offset)));
}

TEST_P(LogTest, ATruncatedOrMissingSegmentIsDamageEvenAfterACrash) {
  commit("first");
  segment(1)->resize(Segment::first_offset);
  EXPECT_THAT([&] { reopen(); }, fails_with(ErrorCode::damaged, "truncated"));
  medium->remove(Segment::name_of(1));
  EXPECT_THAT([&] { reopen(); }, fails_with(ErrorCode::damaged, "missing"));
}

TEST_P(LogTest, TrimDropsOnlyWhatWasFoldedAndStoresTheOwnersFields) {
  commit("folded");
  writer->leave_segment();
  const Writer::Durable folded = writer->durable();
  commit("kept");
  writer->trim(folded, [](OwnerFields& fields) { fields[7] = 42; });
  EXPECT_EQ(writer->durable_amount().bytes, medium->tear_bytes());
  EXPECT_EQ(segment(1), nullptr);
  EXPECT_THAT(reopen(), ElementsAre("kept"));
  EXPECT_EQ(anchor().anchor.owner_fields[7], 42);
}

TEST_P(LogTest, EitherCopyOfTheAnchorIsEnoughAndMendsTheOther) {
  commit("kept");
  const std::unique_ptr<File> file = medium->open(AnchorFile::name, Access::write);
  for (const std::uint64_t copy : {std::size_t{0}, block_bytes}) {
    flip(*file, copy + 100);
    EXPECT_NE(anchor().spare_damage, "");
    EXPECT_THAT(reopen(), ElementsAre("kept"));
    EXPECT_TRUE(anchor().copies_agree);
  }
  flip(*file, 100);
  flip(*file, block_bytes + 100);
  EXPECT_THAT([&] { reopen(); }, fails_with(ErrorCode::damaged, "log.anchor"));
}

TEST_P(LogTest, ACommitReturnsItsBatchAndTheLogsSize) {
  commit("one");
  const Writer::Committed second = writer->commit(buffer, fill("two"));
  EXPECT_EQ(second.batch, 2);
  EXPECT_EQ(second.amount.records, 2);
  EXPECT_EQ(second.amount.bytes, 2 * medium->tear_bytes());
}

TEST_P(LogTest, AMediumWithAnotherUnitStartsANewSegment) {
  commit("own");
  std::vector<std::string> expected = {"own"};
  for (const char* options : {"medium=file", "medium=dax-emulated", "medium=dax-emulated", "medium=file"}) {
    const std::uint64_t last_unit_bytes = medium->tear_bytes();
    const std::uint64_t last_segment = anchor().anchor.last_segment;
    writer.reset();
    medium = open_medium(directory / "log", Options::parse(options));
    EXPECT_EQ(reopen(), expected);
    commit(expected.emplace_back(options));
    const Segment last = writer->durable().view.segments.back();
    EXPECT_EQ(last.number, last_segment + (last_unit_bytes == medium->tear_bytes() ? 0 : 1));
    EXPECT_EQ(Segment::open(*medium, owner, last.number, Access::read).unit_bytes, medium->tear_bytes());
  }
  EXPECT_EQ(reopen(), expected);
}

TEST_P(LogTest, WhatATrimmedFileHeldNeverComesBack) {
  for (const std::uint64_t segment_bytes : {64 * kib, mib}) {
    writer->set_segment_limit(segment_bytes);
    const std::string text(segment_bytes / 8, 'x');
    for (int round = 0; round < 4; ++round) {
      for (int count = 0; count < 17; ++count) commit(text);
      writer->trim(writer->durable(), [](OwnerFields&) {}, [] { return Trimmed::unread; });
    }
    for (int count = 0; count < 8; ++count) commit(text);
    const Segment last = writer->durable().view.segments.back();
    EXPECT_TRUE(last.file->path().ends_with(Segment::name_of(last.number)));
    std::byte far_byte{};
    last.file->read(segment_bytes / 8 * 7, {&far_byte, 1});
    EXPECT_EQ(far_byte != std::byte{0}, has_line_records(*medium)) << "only persistent memory reuses files";
    const std::size_t segment_count = writer->durable().view.segments.size();
    writer.reset();
    EXPECT_EQ(medium->list().size(), segment_count + 1) << "spare files go with their writer";
    EXPECT_TRUE(reopen() == std::vector(8, text));
  }
}

TEST_P(LogTest, ATrimmedFileThatMayBeReadKeepsItsRecords) {
  const std::string text(8 * kib, 'x');
  for (int count = 0; count < 30; ++count) commit(text);
  const Writer::Durable folded = writer->durable();
  writer->trim(folded, [](OwnerFields&) {}, [] { return Trimmed::may_be_read; });
  for (int count = 0; count < 30; ++count) commit(text);
  EXPECT_EQ(scan(folded.view, 30, [](const Record&) {}).amount.records, 30);
}

INSTANTIATE_TEST_SUITE_P(Disk, LogTest, ::testing::Values("medium=file"));
INSTANTIATE_TEST_SUITE_P(PersistentMemory, LogTest, ::testing::Values("medium=dax-emulated"));

using LineLogTest = LogTest;

TEST_P(LineLogTest, ACommitStreamsItsLinesAndFencesOnce) {
  commit("first");
  const LineCounts before = line_counts();
  commit(std::string(5 * line_bytes - sizeof(RecordHeader), 'x'));
  EXPECT_EQ(line_counts(), (LineCounts{before.written_back, before.streamed + 5, before.fences + 1}));
}

INSTANTIATE_TEST_SUITE_P(PersistentMemory, LineLogTest, ::testing::Values("medium=dax-emulated"));

}  // namespace
}  // namespace perdure::log
