// Mapped files, and the files of persistent memory.

#include <gtest/gtest.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <random>
#include <thread>

#include "base/mapping.hpp"
#include "medium/dax/platform.hpp"
#include "medium/file_medium.hpp"
#include "medium/file_text.hpp"
#include "medium/line_costs.hpp"
#include "support/errors.hpp"
#include "support/temp_dir.hpp"

namespace {
std::atomic<int> kernel_sync_count = 0;
std::atomic<bool> pretends_to_be_full = false;
}  // namespace

// These two take the C library's place in this program.
extern "C" int fdatasync(int descriptor) {
  ++kernel_sync_count;
  return static_cast<int>(::syscall(SYS_fdatasync, descriptor));
}

extern "C" int fallocate(int descriptor, int mode, off_t offset, off_t length) {
  if (!pretends_to_be_full || mode != 0) {
    return static_cast<int>(::syscall(SYS_fallocate, descriptor, mode, offset, length));
  }
  errno = ENOSPC;
  return -1;
}

namespace perdure::testing {
namespace {

namespace fs = std::filesystem;

class EmulatedDax : public ::testing::Test {
 protected:
  ~EmulatedDax() override { pretends_to_be_full = false; }

  void prepare(std::uint64_t size_bytes, std::uint64_t prepared_bytes) const {
    file->resize(size_bytes);
    file->prepare_for_appends(0, prepared_bytes);
    file->sync();
  }

  [[nodiscard]] int kernel_syncs_in_a_sync() const {
    const int before = kernel_sync_count;
    file->sync();
    return kernel_sync_count - before;
  }

  [[nodiscard]] std::uint64_t allocated_bytes() const {
    struct stat status{};
    EXPECT_EQ(::stat(file->path().c_str(), &status), 0);
    return static_cast<std::uint64_t>(status.st_blocks) * sector_bytes;
  }

  const std::uint64_t page = page_bytes();
  TempDir dir;
  std::unique_ptr<Medium> medium = open_medium(dir / "heap", Options::parse("medium=dax-emulated"));
  std::unique_ptr<File> file = medium->open_or_create("a");
};

TEST_F(EmulatedDax, HasLinesAndAFileMediumHasNone) {
  EXPECT_NE(medium->lines(), nullptr);
  EXPECT_EQ(medium->tear_bytes(), line_bytes);
  EXPECT_EQ(open_medium(dir / "heap", {})->lines(), nullptr);
}

TEST_F(EmulatedDax, APreparedAppendCostsOneFenceAndNoKernelSync) {
  prepare(mib, mib);
  EXPECT_EQ(cost_of([&] {
              file->write(128, as_bytes(std::string(192, 'x')));
              EXPECT_EQ(kernel_syncs_in_a_sync(), 0);
            }),
            (LineCounts{.streamed = 3, .fences = 1}));
  EXPECT_EQ(cost_of([&] { file->write(1000, as_bytes(std::string(100, 'y'))); }),
            (LineCounts{.written_back = 2, .streamed = 1, .fences = 1}));
}

TEST_F(EmulatedDax, TheWriterFencesSinceAnotherThreadMaySync) {
  prepare(mib, mib);
  LineCounts writers;
  std::thread([&] { writers = cost_of([&] { file->write(0, as_bytes(std::string(64, 'x'))); }); }).join();
  EXPECT_EQ(writers, (LineCounts{.streamed = 1, .fences = 1}));
}

TEST_F(EmulatedDax, WhatWentThroughTheKernelIsSyncedThere) {
  EXPECT_EQ(kernel_syncs_in_a_sync(), 1) << "an earlier process may have left something";
  prepare(mib, page);
  EXPECT_EQ(kernel_syncs_in_a_sync(), 0);
  file->write(page - 1, as_bytes("ab"));
  EXPECT_EQ(kernel_syncs_in_a_sync(), 1);
  file->zero(0, 1);
  EXPECT_EQ(kernel_syncs_in_a_sync(), 1);
  file->resize(2 * mib);
  EXPECT_EQ(kernel_syncs_in_a_sync(), 1);
  EXPECT_EQ(kernel_syncs_in_a_sync(), 0);
}

TEST_F(EmulatedDax, AnAlignedPairIsOneStoreEvenPastTheEnd) {
  EXPECT_EQ(cost_of([&] { file->write(page + 16, as_bytes("0123456789abcdef")); }),
            (LineCounts{.written_back = 1, .fences = 1}));
  file->write(page + 16, as_bytes("fedcba9876543210"));
  EXPECT_EQ(content_of(*file), std::string(page + 16, '\0') + "fedcba9876543210");
}

TEST_F(EmulatedDax, AnyMixtureOfCallsReadsAsAStringWould) {
  std::mt19937_64 random(1);
  std::string model;
  for (int step = 0; step < 3000; ++step) {
    if (step % 100 == 0) file = medium->open_or_create("a");
    std::size_t offset = random() % (6 * page);
    std::size_t length = 1 + random() % (step % 2 == 0 ? 200 : 2 * page);
    const std::uint64_t action = random() % 10;
    if (action == 0) {
      file->resize(offset);
      model.resize(offset);
    } else if (action == 1) {
      file->zero(offset, length);
      for (std::size_t at = offset; at < std::min(offset + length, model.size()); ++at) model[at] = '\0';
    } else if (action < 4) {
      file->prepare_for_appends(offset, length);
    } else {
      if (action == 4) offset = align_down(offset, length = 16);
      std::string text(length, '\0');
      for (char& each : text) each = static_cast<char>(random());
      file->write(offset, as_bytes(text));
      model.resize(std::max(model.size(), offset + length));
      model.replace(offset, length, text);
    }
    ASSERT_TRUE(content_of(*file) == model) << "step " << step;
  }
}

TEST_F(EmulatedDax, AnotherThreadMayPrepareMeanwhile) {
  prepare(mib, 0);
  std::thread preparer([&] {
    for (std::uint64_t offset = 0; offset < mib; offset += page) file->prepare_for_appends(offset, page);
  });
  const std::string record(256, 'r');
  for (std::uint64_t offset = 0; offset < mib; offset += record.size()) file->write(offset, as_bytes(record));
  preparer.join();
  EXPECT_TRUE(content_of(*file) == std::string(mib, 'r'));
}

TEST_F(EmulatedDax, UnmappedFilesStaySparseAndMappedOnesKeepTheirSpace) {
  file->write(64 * mib, as_bytes(std::string(mib, 'x')));
  file->zero(64 * mib, mib);
  EXPECT_LT(allocated_bytes(), mib);
  const auto window = file->map(0, mib, 0, Access::write);
  window->bytes()[7] = std::byte{1};
  file->zero(0, mib);
  EXPECT_GE(allocated_bytes(), mib);
  EXPECT_TRUE(is_all_zero(window->bytes()));
}

TEST_F(EmulatedDax, NothingIsStoredToSpaceThatCannotBeAllocated) {
  pretends_to_be_full = true;
  EXPECT_THAT([&] { return file->map(0, mib, 0, Access::write); },
              fails_with(ErrorCode::disk_full, "heap/a"));
  EXPECT_THAT([&] { file->write(0, as_bytes("0123456789abcdef")); }, fails_with(ErrorCode::disk_full));
  prepare(mib, mib);
  EXPECT_EQ(cost_of([&] { file->write(0, as_bytes("by the kernel")); }), LineCounts{});
}

TEST_F(EmulatedDax, AWindowLengthensItsFileAndOutlivesItButNotItsLock) {
  ASSERT_TRUE(file->try_lock({0, 1}, Access::write));
  const int syncs_before = kernel_sync_count;
  const auto window = file->map(page, page, 0, Access::write);
  EXPECT_EQ(kernel_sync_count - syncs_before, 1);
  file = medium->open_or_create("a");
  window->bytes().back() = std::byte{'z'};
  EXPECT_TRUE(content_of(*file) == std::string(2 * page - 1, '\0') + "z");
  EXPECT_TRUE(file->try_lock({0, 1}, Access::write));
}

TEST_F(EmulatedDax, AWindowGoesExactlyWhereAskedOrNowhere) {
  Mapping taken(page);
  const auto address = reinterpret_cast<std::uintptr_t>(taken.data());
  EXPECT_EQ(file->map(0, page, address, Access::write), nullptr);
  EXPECT_EQ(file->size(), 0U);
  taken = Mapping();
  EXPECT_EQ(reinterpret_cast<std::uintptr_t>(file->map(0, page, address, Access::write)->bytes().data()),
            address);
  EXPECT_THAT([&] { return file->map(1, page, 0, Access::write); },
              fails_with(ErrorCode::invalid_argument, "whole pages"));
}

TEST_F(EmulatedDax, ADetachedWindowKeepsItsContentAndSparesTheFile) {
  const auto window = file->map(page, page, 0, Access::write);
  window->bytes()[0] = std::byte{'a'};
  file = medium->open("a", Access::read);
  window->detach();
  window->bytes()[1] = std::byte{'b'};
  window->detach();
  EXPECT_TRUE(std::ranges::equal(window->bytes().first(2), as_bytes("ab")));
  EXPECT_EQ(content_of(*file).substr(page, 2), std::string("a\0", 2));
}

TEST_F(EmulatedDax, AReadersStoresStayPrivateOnThePlainMediumToo) {
  file->write(0, as_bytes(std::string(page, 'x')));
  const auto reader = open_medium(dir / "heap", Options::parse("readonly"))->open("a", Access::read);
  const auto window = reader->map(0, page, 0, Access::read);
  window->bytes()[0] = std::byte{'y'};
  EXPECT_TRUE(std::ranges::equal(window->bytes().first(2), as_bytes("yx")));
  EXPECT_EQ(content_of(*file)[0], 'x');
  EXPECT_THAT([&] { return reader->map(0, 2 * page, 0, Access::read); },
              fails_with(ErrorCode::damaged, "truncated"));
}

TEST_F(EmulatedDax, AForkedChildCannotReachTheFile) {
  const auto window = file->map(0, page, 0, Access::write);
  const pid_t child = ::fork();
  if (child == 0) {
    std::signal(SIGSEGV, [](int /*number*/) { ::_exit(3); });
    *static_cast<volatile std::byte*>(window->bytes().data()) = std::byte{1};
    ::_exit(0);
  }
  int status = 0;
  ASSERT_EQ(::waitpid(child, &status, 0), child);
  EXPECT_EQ(WEXITSTATUS(status), 3);
  EXPECT_TRUE(is_all_zero(window->bytes()));
}

class RealDax : public ::testing::Test {
 protected:
  void SetUp() override {
    if (dax::maps_synchronously(dir.path()))
      GTEST_SKIP() << "the temporary directory is on persistent memory";
  }

  void open(const fs::path& path, const std::string& more = "") const {
    open_medium(path, Options::parse("medium=dax," + more));
  }

  TempDir dir;
};

TEST_F(RealDax, IsRefusedElsewhereAndLeavesNothing) {
  for (const fs::path& path : {dir / "heap", dir / "heap/", dir.path()}) {
    EXPECT_THAT([&] { open(path); }, fails_with(ErrorCode::unsupported, "is not on a DAX file system"));
  }
  EXPECT_THAT([&] { open(dir / "heap", "readonly"); }, fails_with(ErrorCode::not_found));
  EXPECT_THAT([&] { open(dir / "none/heap"); }, fails_with(ErrorCode::not_found, "parent directory"));
  EXPECT_THAT([&] { open(""); }, fails_with(ErrorCode::invalid_argument, "empty"));
  EXPECT_TRUE(fs::is_empty(dir.path()));
}

TEST_F(RealDax, IsRefusedForAHeapThatExistsAndForEachWindow) {
  const auto file = open_file_medium(dir / "heap", {}, Sharing::synchronous)->open_or_create("a");
  EXPECT_THAT([&] { open(dir / "heap", "readonly"); }, fails_with(ErrorCode::unsupported, "MAP_SYNC"));
  EXPECT_THAT([&] { return file->map(0, page_bytes(), 0, Access::write); },
              fails_with(ErrorCode::unsupported, "not a DAX file"));
}

}  // namespace
}  // namespace perdure::testing
