// Pins what each operation asks of persistent memory, so that a slowdown fails without a clock.

#include "medium/lines.hpp"
#include "transactions/fixture.hpp"

namespace perdure {
inline std::ostream& operator<<(std::ostream& stream, const LineCounts& counts) {
  return stream << counts.written_back << " written back, " << counts.streamed << " streamed, "
                << counts.fences << " fences";
}
}  // namespace perdure

namespace perdure::testing {
namespace {

struct alignas(line_bytes) FourLines {
  std::array<std::array<std::uint64_t, 8>, 4> lines;
};

class Cost : public TransactionTest {
 protected:
  void SetUp() override { reopen("epoch=manual"); }

  /// Of the second run: the first may make a slab, a log or a segment.
  static LineCounts cost_of(detail::FunctionRef<void()> operation) {
    operation();
    const LineCounts before = line_counts();
    operation();
    const LineCounts after = line_counts();
    return {after.written_back - before.written_back, after.streamed - before.streamed,
            after.fences - before.fences};
  }

  LineCounts cost_of(Isolation isolation, detail::FunctionRef<void(Transaction&, FourLines&)> body) {
    auto& four = heap().root<FourLines>("four");
    return cost_of(
        [&] { heap().transact(isolation, [&](Transaction& transaction) { body(transaction, four); }); });
  }

  LineCounts cost_of(detail::FunctionRef<void(Transaction&, FourLines&)> body) {
    return cost_of(Isolation::exclusive, body);
  }

  LineCounts pick(const LineCounts& on_redo, const LineCounts& on_undo) {
    return heap().stats().engine == "redo" ? on_redo : on_undo;
  }
};
PERDURE_INSTANTIATE(Cost, redo_on_dax, undo_on_dax);

void write_one_word(Transaction& transaction, FourLines& four) { transaction.write(four.lines[0][0], 1); }

void write_each_line(Transaction& transaction, FourLines& four) {
  for (auto& line : four.lines) transaction.write(line[0], 1);
}

TEST_P(Cost, ReadingCostsNothing) {
  for (const Isolation isolation : {Isolation::exclusive, Isolation::two_phase, Isolation::optimistic}) {
    EXPECT_EQ(cost_of(isolation, [](Transaction& transaction,
                                    FourLines& four) { static_cast<void>(transaction.read(four)); }),
              LineCounts{});
  }
}

TEST_P(Cost, OneWord) { EXPECT_EQ(cost_of(write_one_word), pick({0, 2, 1}, {1, 3, 3})); }

TEST_P(Cost, RangeDeclaredTwiceIsLoggedOnce) {
  const auto declare_whole = [](Transaction& /*transaction*/, FourLines& four) { will_write(four); };
  EXPECT_EQ(cost_of([&](Transaction& transaction, FourLines& four) {
              will_write(four);
              write_each_line(transaction, four);
              heap().transact([&] { will_write(four); });
            }),
            cost_of(declare_whole));
}

TEST_P(Cost, WordsOfOneLineShareAFence) {
  EXPECT_EQ(cost_of([](Transaction& transaction, FourLines& four) {
              transaction.write(four.lines[0][0], 1);
              transaction.write(four.lines[0][5], 1);
            }),
            pick({0, 2, 1}, {1, 3, 3}));
}

TEST_P(Cost, FourLines) {
  EXPECT_EQ(cost_of(write_each_line), pick({0, 2, 1}, {4, 9, 6}));
  EXPECT_EQ(cost_of(Isolation::two_phase, write_each_line), pick({0, 2, 1}, {4, 5, 6}));
  EXPECT_EQ(cost_of(Isolation::optimistic, write_each_line), pick({0, 2, 1}, {4, 3, 3}));
}

TEST_P(Cost, LinkedNewBlockNeedsNoFenceOfItsOwn) {
  EXPECT_EQ(cost_of([&](Transaction& transaction, FourLines& four) {
              auto* const fresh = heap().make<FourLines>();
              will_write(*fresh);
              transaction.write(four.lines[0][0], reinterpret_cast<std::uintptr_t>(fresh));
            }),
            pick({0, 6, 1}, {6, 3, 3}));
}

TEST_P(Cost, Rollback) {
  auto& four = heap().root<FourLines>("four");
  EXPECT_EQ(cost_of([&] { roll_back([&] { change(four.lines[0][0], 1); }); }), pick({}, {1, 3, 3}));
}

TEST_P(Cost, MapUpdateAndInsert) {
  auto& map = heap().root<Map>("map");
  map.put("a", "12345678");
  EXPECT_EQ(cost_of([&] { map.put("a", "abcdefgh"); }), pick({0, 2, 1}, {1, 3, 3}));
  std::string key = "a";
  EXPECT_EQ(cost_of([&] { map.put(key += "b", "abcdefgh"); }), pick({0, 2, 1}, {3, 7, 5}));
}

TEST_P(Cost, PersistentCachesNeedNoWriteBack) {
  reopen("epoch=manual,domain=caches");
  EXPECT_EQ(cost_of(write_each_line).written_back, 0U);
}

}  // namespace
}  // namespace perdure::testing
