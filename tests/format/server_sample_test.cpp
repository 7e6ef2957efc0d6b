// A heap that the first release's server wrote.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "format/sample_copy.hpp"
#include "format/sample_items.hpp"
#include "server/cache/cache_store.hpp"

namespace perdure::sample {
namespace {

using server::Presence;

server::Settings without_memory_flag() {
  server::Settings settings;
  settings.prefers_stored_limit = true;
  return settings;
}

class Format1Server : public ::testing::Test {
 protected:
  Presence presence_at(server::UnixTime time, std::string_view key) {
    now_ = time;
    store_.read_clock();
    return store_.read(key, server::Bump::no, [](const server::Item& /*item*/) {});
  }

  SampleCopy copy_{"server.heap"};
  server::UnixTime now_ = served_at;
  Heap heap_ = Heap::open(copy_.path);
  server::Cache cache_{heap_, "server.heap", without_memory_flag(), {.clock = [this] { return now_; }}};
  server::Counters counters_;
  server::CacheStore store_{cache_, counters_};
};

TEST_F(Format1Server, GivesEveryFieldOfItsItems) {
  EXPECT_THAT(Heap::verify(copy_.path).problems, ::testing::IsEmpty());
  const auto fields_of = [](const server::Item& item) {
    return std::tuple(item.data, item.cas, item.flags, item.lifetime.expires_at, item.lifetime.is_stale,
                      item.lifetime.is_won);
  };
  for (const SampleItem& stored : live_items) {
    const auto compare = [&](const server::Item& found) {
      EXPECT_EQ(fields_of(found), fields_of(stored.item));
    };
    EXPECT_EQ(store_.read(stored.key, server::Bump::no, compare), Presence::live) << stored.key;
  }
}

TEST_F(Format1Server, KeepsItsExpiryAndItsFlushes) {
  EXPECT_EQ(presence_at(served_at, flushed_key), Presence::flushed);
  EXPECT_EQ(presence_at(served_at + 100, "expiring"), Presence::expired);
  EXPECT_EQ(presence_at(flush_due_at - 1, "plain"), Presence::live);
  EXPECT_EQ(presence_at(flush_due_at, "plain"), Presence::flushed);
}

TEST_F(Format1Server, KeepsItsLimitAndSkipsTheCasValuesThatWereReserved) {
  EXPECT_EQ(store_.usage().limit_bytes, memory_limit_bytes);
  EXPECT_EQ(cache_.ledger().take_cas(), reserved_cas_values + 1);
}

}  // namespace
}  // namespace perdure::sample
