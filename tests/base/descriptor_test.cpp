#include <fcntl.h>
#include <gtest/gtest.h>

#include <thread>

#include "base/descriptor.hpp"

namespace perdure {
namespace {

int open_null() { return ::open("/dev/null", O_RDONLY | O_CLOEXEC); }

TEST(Descriptor, SlowOpenHoldsUpNoOtherOpenOrClose) {
  const Descriptor slow([] {
    std::thread([] { EXPECT_TRUE(Descriptor(open_null)); }).join();
    return open_null();
  });
  EXPECT_TRUE(slow);
}

}  // namespace
}  // namespace perdure
