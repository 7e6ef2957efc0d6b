#include <thread>

#include "capi/fixture.hpp"

namespace perdure::testing {
namespace {

TEST_F(CApi, SectionsNestAndMustBalance) {
  EXPECT_TRUE(failed(pd_write_end(heap), PD_MISUSE));
  ASSERT_EQ(pd_write_begin(heap), PD_OK);
  ASSERT_EQ(pd_write_begin(heap), PD_OK);
  EXPECT_EQ(pd_write_end(heap), PD_OK);
  EXPECT_TRUE(failed(pd_sync(heap), PD_MISUSE, "section"));
  EXPECT_EQ(pd_write_end(heap), PD_OK);
  EXPECT_TRUE(failed(pd_write_end(heap), PD_MISUSE));
  EXPECT_EQ(pd_sync(heap), PD_OK);
}

TEST_F(CApi, CloseInsideASectionLeavesTheHeapOpen) {
  long* value = number("value");
  ASSERT_EQ(pd_write_begin(heap), PD_OK);
  ASSERT_TRUE(failed(pd_close(heap), PD_MISUSE, "section"));
  *value = 5;
  ASSERT_EQ(pd_write_end(heap), PD_OK);
  reopen();
  EXPECT_EQ(*number("value"), 5);
}

TEST_F(CApi, ACrashKeepsWhatWasSyncedAndDropsAnOpenSection) {
  close();
  ASSERT_TRUE(succeeds_in_child([&] {
    heap = pd_open(path.c_str(), "epoch=1ms");
    long* value = number("value");
    *value = 1;
    if (pd_sync(heap) != PD_OK || pd_write_begin(heap) != PD_OK) return false;
    *value = 2;
    ::usleep(20'000);  // Many epochs, none of which may take the write.
    return true;
  }));
  reopen();
  EXPECT_EQ(*number("value"), 1);
  EXPECT_EQ(stats().was_closed_cleanly, 0U);
}

TEST_F(CApi, AThreadThatExitsInsideASectionEndsIt) {
  long* value = number("value");
  std::thread([&] {
    ASSERT_EQ(pd_write_begin(heap), PD_OK);
    *value = 3;
  }).join();
  reopen();
  EXPECT_EQ(*number("value"), 3);
}

TEST_F(CApi, AnotherThreadCanJoinASection) {
  long* value = number("value");
  EXPECT_TRUE(failed(pd_current_section(heap), PD_MISUSE));
  ASSERT_EQ(pd_write_begin(heap), PD_OK);
  pd_section* section = pd_current_section(heap);
  std::thread([&] {
    ASSERT_EQ(pd_write_join(heap, section), PD_OK);
    *value = 4;
    EXPECT_TRUE(failed(pd_sync(heap), PD_MISUSE));
    EXPECT_EQ(pd_write_end(heap), PD_OK);
    EXPECT_TRUE(failed(pd_write_end(heap), PD_MISUSE));
  }).join();
  ASSERT_EQ(pd_write_end(heap), PD_OK);
  reopen();
  EXPECT_EQ(*number("value"), 4);
}

TEST_F(CApi, AMutexExcludesOtherThreads) {
  pd_mutex mutex{};
  long total = 0;
  const auto add = [&] {
    for (int round = 0; round < 10'000; round++) {
      pd_mutex_lock(&mutex);
      total++;
      pd_mutex_unlock(&mutex);
    }
  };
  std::thread other(add);
  add();
  other.join();
  EXPECT_EQ(total, 20'000);
}

TEST_F(CApi, AHeldMutexIsFreeAfterARestart) {
  const auto stored_mutex = [&] { return static_cast<pd_mutex*>(pd_root(heap, "mutex", sizeof(pd_mutex))); };
  close();
  ASSERT_TRUE(succeeds_in_child([&] {
    heap = pd_open(path.c_str(), nullptr);
    return pd_mutex_lock(stored_mutex()) == PD_OK && pd_sync(heap) == PD_OK;
  }));
  reopen();
  EXPECT_EQ(pd_mutex_trylock(stored_mutex()), PD_OK);
  std::thread([&] { EXPECT_TRUE(failed(pd_mutex_trylock(stored_mutex()), PD_LOCKED)); }).join();
  EXPECT_EQ(pd_mutex_unlock(stored_mutex()), PD_OK);
}

}  // namespace
}  // namespace perdure::testing
