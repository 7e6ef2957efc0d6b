#include <gtest/gtest.h>
#include <linux/magic.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "medium/medium.hpp"
#include "support/errors.hpp"
#include "support/temp_dir.hpp"

namespace {
bool pretends_to_be_nfs = false;
}

// Takes the C library's place in this program, since a test cannot count on a file server.
extern "C" int fstatfs(int descriptor, struct statfs* status) noexcept {
  const auto result = static_cast<int>(::syscall(SYS_fstatfs, descriptor, status));
  if (pretends_to_be_nfs) status->f_type = NFS_SUPER_MAGIC;
  return result;
}

namespace perdure::testing {
namespace {

TEST(NetworkFileSystem, IsRefusedUnlessTheUserInsists) {
  const TempDir directory;
  pretends_to_be_nfs = true;
  EXPECT_THAT([&] { open_medium(directory / "heap", {}); }, fails_with(ErrorCode::unsupported, "(NFS)"));
  EXPECT_NO_THROW(open_medium(directory / "heap", Options::parse("network_fs=on")));
  pretends_to_be_nfs = false;
}

}  // namespace
}  // namespace perdure::testing
