#include "fixture.hpp"

#include <sys/stat.h>

#include <fstream>
#include <thread>

namespace perdure::testing {

void HeapTest::crash_after(std::string_view options, HeapAction action) const {
  Child child([&] {
    Heap heap = open_heap(options);
    action(heap);
    die();
  });
  EXPECT_EQ(child.wait(), killed_status);
}

void HeapTest::check_durable_state(HeapAction check) const {
  Child child([&] {
    Heap reader = open_heap("readonly,recovery=eager");
    check(reader);
  });
  EXPECT_EQ(child.wait(), 0);
}

void HeapTest::expect_sound() const { EXPECT_THAT(Heap::verify(path).problems, ::testing::IsEmpty()); }

void run_threads(int count, detail::FunctionRef<void(int)> work) {
  std::vector<std::jthread> threads;
  threads.reserve(count);
  for (int index = 0; index < count; ++index) threads.emplace_back(work, index);
}

Files read_files(const std::filesystem::path& directory) {
  Files files;
  for (const auto& entry : std::filesystem::directory_iterator(directory)) {
    std::string& content = files[entry.path().filename()];
    content.resize(entry.file_size());
    std::ifstream(entry.path(), std::ios::binary).read(content.data(), std::ssize(content));
  }
  return files;
}

void write_file(const std::filesystem::path& file, std::string_view content) {
  EXPECT_TRUE((std::ofstream(file, std::ios::binary) << content).flush());
}

std::vector<std::string> changed_files(const std::filesystem::path& directory, const Files& before) {
  Files now = read_files(directory);
  std::vector<std::string> names;
  for (const auto& [name, content] : before) {
    const auto found = now.extract(name);
    if (!found || found.mapped() != content) names.push_back(name);
  }
  for (const auto& added : now) names.push_back(added.first);
  return names;
}

std::uint64_t disk_bytes(const std::filesystem::path& directory) {
  std::uint64_t total = 0;
  for (const auto& entry : std::filesystem::directory_iterator(directory)) {
    struct stat status{};
    if (::stat(entry.path().c_str(), &status) == 0) total += status.st_blocks * sector_bytes;
  }
  return total;
}

}  // namespace perdure::testing
