#include "harness/files.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <string>
#include <system_error>
#include <vector>

namespace perdure::bench {
namespace {

/// Calls `action` with a descriptor of each file. It returns 0 or an error number, and must not throw.
template <class Action>
void for_each_file(const std::filesystem::path& directory, Action action) {
  for (const auto& entry : std::filesystem::directory_iterator(directory)) {
    if (!entry.is_regular_file()) continue;
    const int file = open(entry.path().c_str(), O_RDONLY | O_CLOEXEC);
    const int error = file < 0 ? errno : action(file);
    if (file >= 0) close(file);
    if (error != 0) throw std::system_error(error, std::generic_category(), entry.path().string());
  }
}

}  // namespace

ScratchDirectory::ScratchDirectory(const std::filesystem::path& parent) {
  std::error_code error;
  std::filesystem::create_directories(parent, error);
  std::string name = parent / "run-XXXXXX";
  if (!error && mkdtemp(name.data()) == nullptr) error.assign(errno, std::generic_category());
  if (error) throw std::system_error(error, "cannot create a directory under " + parent.string());
  path_ = name;
}

ScratchDirectory::~ScratchDirectory() {
  const int directory = open(path_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
  if (directory < 0) return;
  fsync(directory);
  close(directory);
}

std::uint64_t disk_use_bytes(const std::filesystem::path& directory) {
  std::uint64_t blocks = 0;
  for (const auto& entry : std::filesystem::directory_iterator(directory)) {
    struct stat status = {};
    if (stat(entry.path().c_str(), &status) == 0) blocks += static_cast<std::uint64_t>(status.st_blocks);
  }
  return blocks * 512;
}

void warm_page_cache(const std::filesystem::path& directory) {
  std::vector<char> buffer(std::size_t{1} << 20);
  for_each_file(directory, [&](int file) {
    for (off_t offset = 0; (offset = lseek(file, offset, SEEK_DATA)) >= 0;) {
      const ssize_t count = pread(file, buffer.data(), buffer.size(), offset);
      if (count <= 0) return count < 0 ? errno : 0;
      offset += count;
    }
    return errno == ENXIO ? 0 : errno;
  });
}

void sync_files(const std::filesystem::path& directory) {
  for_each_file(directory, [](int file) { return fdatasync(file) != 0 ? errno : 0; });
}

void evict_from_page_cache(const std::filesystem::path& directory) {
  for_each_file(directory, [](int file) {
    return fdatasync(file) != 0 ? errno : posix_fadvise(file, 0, 0, POSIX_FADV_DONTNEED);
  });
}

}  // namespace perdure::bench
