#include "cli/probe/site.hpp"

#include <fcntl.h>
#include <mntent.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <filesystem>

#include "base/error.hpp"
#include "medium/dax/platform.hpp"
#include "medium/file_medium.hpp"

namespace perdure::cli::probe {
namespace {

/// The type of the innermost mount that holds `directory`.
std::string file_system_under(const std::filesystem::path& directory) {
  std::string type = "unknown";
  const std::unique_ptr<FILE, int (*)(FILE*)> mounts(::setmntent("/proc/self/mounts", "re"), ::endmntent);
  const std::string inside = (directory / "").string();
  std::size_t longest = 0;
  while (const mntent* const mount = mounts ? ::getmntent(mounts.get()) : nullptr) {
    const std::string point = (std::filesystem::path(mount->mnt_dir) / "").string();
    if (!inside.starts_with(point) || point.size() < longest) continue;
    longest = point.size();
    type = mount->mnt_type;
  }
  return type;
}

bool is_refused_as_network(const std::string& path) {
  try {
    open_file_medium(path, Options::parse("readonly"));
    return false;
  } catch (const Error& error) {
    if (error.code() != ErrorCode::unsupported) throw;
    return true;
  }
}

}  // namespace

Site inspect_site(const std::string& path) {
  std::error_code error;
  const std::filesystem::path directory = std::filesystem::canonical(path, error);
  if (error || !std::filesystem::is_directory(directory, error)) {
    fail(ErrorCode::invalid_argument, "cannot probe '{}': {}. Name the directory that will hold the heap",
         path, error ? error.message() : "it is not a directory");
  }
  return {path, file_system_under(directory), dax::maps_synchronously(path), is_refused_as_network(path),
          dax::reported_domain(path)};
}

std::unique_ptr<PosixFile> make_nameless_file(const Site& site) {
  Descriptor file(
      [&] { return ::open(site.path.c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, S_IRUSR | S_IWUSR); });
  if (!file && errno == EOPNOTSUPP) {
    std::string name = site.path + "/.perdure-probe-XXXXXX";
    file = Descriptor([&] { return ::mkostemp(name.data(), O_CLOEXEC); });
    if (file) ::unlink(name.c_str());
  }
  if (!file) fail_system(errno, site.path, "create a file to measure with");
  return std::make_unique<PosixFile>(site.path, std::move(file),
                                     site.is_dax ? Sharing::synchronous : Sharing::cached);
}

TestMemory::TestMemory(const Site& site, std::uint64_t size_bytes) {
  const std::uint64_t mapped_bytes = align_up(size_bytes, page_bytes());
  if (site.is_dax) {
    window_ = make_nameless_file(site)->map(0, mapped_bytes, 0, Access::write);
  } else {
    dram_ = Mapping(mapped_bytes);
    prefer_huge_pages(dram_.bytes());
  }
  bytes_ = (window_ ? window_->bytes() : dram_.bytes()).first(size_bytes);
  std::ranges::fill(bytes_, std::byte{0});
}

}  // namespace perdure::cli::probe
