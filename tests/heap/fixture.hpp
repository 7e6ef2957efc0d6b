#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <perdure/perdure.hpp>

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/bytes.hpp"
#include "child.hpp"
#include "support/errors.hpp"
#include "support/temp_dir.hpp"

namespace perdure::testing {

template <class T>
using Vector = std::vector<T, allocator<T>>;

/// A test with a place for one heap.
class HeapTest : public ::testing::Test {
 protected:
  using HeapAction = detail::FunctionRef<void(Heap&)>;

  [[nodiscard]] Heap open_heap(std::string_view options = {}) const { return Heap::open(path, options); }

  /// Runs `action` in another process, which then dies by SIGKILL with the heap open.
  void crash_after(std::string_view options, HeapAction action) const;

  /// Runs `check` on what a crash would leave now, in another process, since the address is taken here.
  void check_durable_state(HeapAction check) const;

  void expect_sound() const;

  TempDir dir;
  std::filesystem::path path = dir / "app.heap";
};

/// Runs `work` with each number below `count`, on a thread each, and waits for them all.
void run_threads(int count, detail::FunctionRef<void(int)> work);

/// The content of each file in a directory, by name.
using Files = std::map<std::string, std::string>;

Files read_files(const std::filesystem::path& directory);
void write_file(const std::filesystem::path& file, std::string_view content);

/// The names of the files that are no longer as in `before`, or are new.
std::vector<std::string> changed_files(const std::filesystem::path& directory, const Files& before);

/// The disk space that a directory's files take, holes aside.
std::uint64_t disk_bytes(const std::filesystem::path& directory);

}  // namespace perdure::testing
