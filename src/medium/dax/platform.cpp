#include "medium/dax/platform.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <string_view>
#include <vector>

#include "base/descriptor.hpp"
#include "base/error.hpp"
#include "base/mapping.hpp"

namespace perdure::dax {
namespace {

namespace fs = std::filesystem;
using Domain = Options::Domain;

/// Empty if the directory cannot be read.
std::vector<fs::path> entries_of(const fs::path& directory) {
  std::vector<fs::path> entries;
  std::error_code error;
  for (fs::directory_iterator each(directory, error); !error && each != fs::directory_iterator();
       each.increment(error)) {
    entries.push_back(each->path());
  }
  return entries;
}

Descriptor open_any_file(const fs::path& directory) {
  for (const fs::path& entry : entries_of(directory)) {
    if (std::error_code error; !fs::is_regular_file(fs::symlink_status(entry, error))) continue;
    Descriptor file([&] { return ::open(entry.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK); });
    if (file) return file;
  }
  return {};
}

std::optional<Domain> domain_in(const Descriptor& attribute) {
  std::array<char, 32> text{};
  if (::read(attribute.get(), text.data(), text.size() - 1) < 0) return std::nullopt;
  const std::string_view value = text.data();
  if (value == "cpu_cache\n") return Domain::caches;
  if (value == "memory_controller\n") return Domain::memory;
  return std::nullopt;
}

/// `device` is a block device's directory, which lies below that of its region if it has one.
std::optional<Domain> domain_of_device(const fs::path& device, const fs::path& sysfs) {
  std::error_code error;
  for (fs::path at = fs::canonical(device, error); at.has_relative_path() && at != sysfs;
       at = at.parent_path()) {
    const fs::path name = at / "persistence_domain";
    const Descriptor attribute([&] { return ::open(name.c_str(), O_RDONLY | O_CLOEXEC); });
    if (attribute) return domain_in(attribute);
  }
  // A device made of others is as safe as the least safe of them.
  std::optional<Domain> weakest;
  for (const fs::path& part : entries_of(device / "slaves")) {
    const std::optional<Domain> domain = domain_of_device(part, sysfs);
    if (!domain) return std::nullopt;
    if (weakest != Domain::memory) weakest = domain;
  }
  return weakest;
}

}  // namespace

bool maps_synchronously(const fs::path& directory, bool is_heap) {
  Descriptor file = is_heap ? open_any_file(directory) : Descriptor();
  if (!file) {
    file = Descriptor([&] { return ::open(directory.c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, S_IRUSR); });
  }
  // Each file system that has DAX has O_TMPFILE.
  if (!file && errno == EOPNOTSUPP) return false;
  if (!file) fail_system(errno, directory.string(), "create a file to test for DAX");
  void* const page = ::mmap(nullptr, page_bytes(), PROT_READ, MAP_SHARED_VALIDATE | MAP_SYNC, file.get(), 0);
  if (page != MAP_FAILED) {
    ::munmap(page, page_bytes());
    return true;
  }
  // EINVAL is from a kernel that is older than these flags.
  if (errno == EOPNOTSUPP || errno == EINVAL || errno == ENODEV) return false;
  fail_system(errno, directory.string(), "map a file to test for DAX");
}

std::optional<Domain> reported_domain(const fs::path& path, const fs::path& sysfs) {
  struct stat status{};
  if (::stat(path.c_str(), &status) != 0) return std::nullopt;
  return domain_of_device(sysfs / format_text("dev/block/{}:{}", major(status.st_dev), minor(status.st_dev)),
                          sysfs);
}

}  // namespace perdure::dax
