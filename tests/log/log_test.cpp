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

class LogTest : public ::testing::Test {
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

  /// Small records take one sector each.
  void flip_in_record(std::uint64_t index, std::uint64_t at = sizeof(RecordHeader)) const {
    flip(*segment(1), Segment::first_offset + index * sector_bytes + at);
  }

  testing::TempDir directory;
  std::unique_ptr<Medium> medium = open_medium(directory / "log", {});
  Uuid owner = Uuid::generate();
  RecordBuffer buffer;
  std::optional<Writer> writer;
};

TEST_F(LogTest, BatchesComeBackWholeAcrossSegmentsAndOpenings) {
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

TEST_F(LogTest, ABatchWithoutItsLastRecordIsDroppedWithItsSegments) {
  commit("kept");
  append(std::string(max_payload_bytes, 'x'));
  EXPECT_THAT(reopen(), ElementsAre("kept"));
  EXPECT_EQ(segment(2), nullptr);
  commit("next");
  EXPECT_THAT(reopen(), ElementsAre("kept", "next"));
}

TEST_F(LogTest, ATornLastBatchIsDropped) {
  commit("kept");
  commit("torn");
  flip_in_record(1);
  EXPECT_THAT(reopen(), ElementsAre("kept"));
}

TEST_F(LogTest, WhatAnEarlierCrashLeftBehindTheEndNeverReplays) {
  append("old start");
  commit("old end");
  flip_in_record(0);
  EXPECT_THAT(reopen(), ElementsAre());
  append("new start");
  EXPECT_THAT(reopen(), ElementsAre());
}

TEST_F(LogTest, DamageThatALaterRecordShowsToBeDurableIsAnError) {
  commit("first");
  commit("second");
  for (const std::uint64_t at :
       {std::uint64_t{0}, offsetof(RecordHeader, payload_bytes), sizeof(RecordHeader)}) {
    flip_in_record(0, at);
    EXPECT_THAT([&] { reopen(); }, fails_with(ErrorCode::damaged, "log.00000001"));
    flip_in_record(0, at);
  }
}

TEST_F(LogTest, TheLastBatchOfASealedOrRecoveredLogIsNoTornTail) {
  commit("sealed");
  writer->seal();
  flip_in_record(0);
  EXPECT_THAT([&] { reopen(); }, fails_with(ErrorCode::damaged, "was durable"));
  flip_in_record(0);
  reopen();
  commit("recovered");
  reopen();
  flip_in_record(1);
  EXPECT_THAT([&] { reopen(); }, fails_with(ErrorCode::damaged, "was durable"));
}

TEST_F(LogTest, ARecordCopiedToAnotherPlaceDoesNotCount) {
  append("part");
  std::array<std::byte, sector_bytes> record{};
  segment(1)->read(Segment::first_offset, record);
  const auto header = load_unaligned<RecordHeader>(record.data());
  EXPECT_TRUE(is_intact(header, owner.seed(1, Segment::first_offset)));
  EXPECT_FALSE(is_intact(header, owner.seed(2, Segment::first_offset)));
  EXPECT_FALSE(is_intact(header, owner.seed(1, Segment::first_offset + sector_bytes)));
  EXPECT_FALSE(is_intact(header, Uuid::generate().seed(1, Segment::first_offset)));
}

TEST_F(LogTest, ATruncatedOrMissingSegmentIsDamageEvenAfterACrash) {
  commit("first");
  segment(1)->resize(Segment::first_offset);
  EXPECT_THAT([&] { reopen(); }, fails_with(ErrorCode::damaged, "truncated"));
  medium->remove(Segment::name_of(1));
  EXPECT_THAT([&] { reopen(); }, fails_with(ErrorCode::damaged, "missing"));
}

TEST_F(LogTest, TrimDropsOnlyWhatWasFoldedAndStoresTheOwnersFields) {
  commit("folded");
  writer->leave_segment();
  const Writer::Durable folded = writer->durable();
  commit("kept");
  writer->trim(folded, [](OwnerFields& fields) { fields[7] = 42; });
  EXPECT_EQ(writer->durable_amount().bytes, sector_bytes);
  EXPECT_EQ(segment(1), nullptr);
  EXPECT_THAT(reopen(), ElementsAre("kept"));
  EXPECT_EQ(anchor().anchor.owner_fields[7], 42);
}

TEST_F(LogTest, EitherCopyOfTheAnchorIsEnoughAndMendsTheOther) {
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

}  // namespace
}  // namespace perdure::log
