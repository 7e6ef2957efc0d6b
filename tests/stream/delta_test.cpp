#include <fcntl.h>
#include <linux/io_uring.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/descriptor.hpp"
#include "stream/fixture.hpp"

namespace perdure::testing {
namespace {

class Deltas : public StoreFixture, public ::testing::WithParamInterface<const char*> {
 protected:
  [[nodiscard]] Store open_with_deltas() const { return open(std::string("delta=on,tracker=") + GetParam()); }
};

TEST_P(Deltas, WhenOnePageInAHundredChangesTwoPercentAreWrittenWithAllRewritesCounted) {
  constexpr std::size_t pages = 4000;
  constexpr std::uint64_t versions = 500;
  Store store = open_with_deltas();
  const MutableBytes array = create_bytes(store, "a", pages * 4096);
  fill(array, 1);
  store.snapshot();
  const std::uint64_t first_bytes = store.status().written_bytes;
  for (std::size_t round = 0; round < versions; ++round) {
    for (std::size_t page = round % 100; page < pages; page += 100)
      array[page * 4096 + round] ^= std::byte{1};
    store.snapshot();
  }
  EXPECT_LE(store.status().written_bytes - first_bytes, versions * array.size() / 50);
  EXPECT_NE(files_in(rank_path_).back().filename(), "arrays.00000001");
  EXPECT_TRUE(holds(store, "a", versions + 1, array));
}

TEST_P(Deltas, ARestartGoesOnWithDeltas) {
  {
    Store store = open_with_deltas();
    advance(store, 1, mib);
  }
  Store store = open_with_deltas();
  create_bytes(store, "a", mib)[5000] ^= std::byte{1};
  EXPECT_LT(store.describe(store.snapshot()).stored_bytes, 8 * kib);
}

TEST_P(Deltas, SystemCallsMayWriteIntoAnArray) {
  Store store = open_with_deltas();
  const MutableBytes array = create_bytes(store, "a", mib);
  store.snapshot();
  const Descriptor random([] { return ::open("/dev/urandom", O_RDONLY | O_CLOEXEC); });
  ASSERT_EQ(::read(random.get(), array.data() + 10'000, 9000), 9000);
  // As one MPI rank writes into another on its host.
  Content message = filled(5000, 7);
  const iovec from{message.data(), message.size()};
  const iovec to{array.data() + 500'000, message.size()};
  ASSERT_EQ(::process_vm_writev(::getpid(), &from, 1, &to, 1, 0), 5000);
  EXPECT_LT(store.describe(store.snapshot()).stored_bytes, 32 * kib);
  EXPECT_TRUE(holds(store, "a", 2, array));
}

/// Reads from a file into memory that the kernel has pinned, as a network card does for MPI.
class PinnedReader {
 public:
  explicit PinnedReader(MutableBytes memory)
      : ring_([&] { return static_cast<int>(::syscall(SYS_io_uring_setup, 1, &setup_)); }), memory_(memory) {
    const iovec buffer{memory.data(), memory.size()};
    is_ready_ =
        ring_ && ::syscall(SYS_io_uring_register, ring_.get(), IORING_REGISTER_BUFFERS, &buffer, 1) == 0;
  }

  [[nodiscard]] bool is_ready() const { return is_ready_; }

  void read_once(int file) {
    const auto map = [&](off_t part) {
      return static_cast<std::byte*>(
          ::mmap(nullptr, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, ring_.get(), part));
    };
    std::byte* const queue = map(IORING_OFF_SQ_RING);
    std::byte* const requests = map(IORING_OFF_SQES);
    io_uring_sqe request{};
    request.opcode = IORING_OP_READ_FIXED;
    request.fd = file;
    request.addr = reinterpret_cast<std::uintptr_t>(memory_.data());
    request.len = 100;
    store_unaligned(requests, request);
    store_unaligned(queue + setup_.sq_off.tail, std::uint32_t{1});
    EXPECT_EQ(::syscall(SYS_io_uring_enter, ring_.get(), 1, 1, IORING_ENTER_GETEVENTS, nullptr, 0), 1);
    ::munmap(queue, 4096);
    ::munmap(requests, 4096);
  }

 private:
  io_uring_params setup_{};
  Descriptor ring_;
  MutableBytes memory_;
  bool is_ready_ = false;
};

TEST_P(Deltas, AWriteThroughPinnedPagesIsNotMissed) {
  Store store = open_with_deltas();
  const MutableBytes array = create_bytes(store, "a", 8192);
  PinnedReader reader(array);
  if (!reader.is_ready()) GTEST_SKIP() << "io_uring cannot pin memory here";
  store.snapshot();
  crashtest::write_text(scratch_ / "input", std::string(100, 'x'));
  const Descriptor input([&] { return ::open((scratch_ / "input").c_str(), O_RDONLY | O_CLOEXEC); });
  reader.read_once(input.get());
  ASSERT_EQ(array[99], std::byte{'x'});
  EXPECT_TRUE(holds(store, "a", store.snapshot(), array));
}

INSTANTIATE_TEST_SUITE_P(Trackers, Deltas, ::testing::Values("auto", "compare"));

}  // namespace
}  // namespace perdure::testing
