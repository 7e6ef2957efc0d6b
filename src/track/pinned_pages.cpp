#include <linux/capability.h>

#include <cstdint>
#include <filesystem>
#include <fstream>

#include "track/page_tracker.hpp"

namespace perdure::track {
namespace {

bool may_use_io_uring() {
  namespace fs = std::filesystem;
  std::error_code error;
  for (fs::directory_iterator file("/proc/self/fd", error); file != fs::directory_iterator();
       file.increment(error)) {
    if (fs::read_symlink(*file, error) == "anon_inode:[io_uring]") return true;
  }
  return static_cast<bool>(error);
}

}  // namespace

bool has_pinned_pages() {
  std::ifstream status("/proc/self/status");
  std::uint64_t pinned_kib = 1;
  std::uint64_t capabilities = 0;
  for (std::string word; status >> word;) {
    if (word == "VmPin:") status >> pinned_kib;
    if (word == "CapEff:") status >> std::hex >> capabilities >> std::dec;
  }
  // io_uring does not count the pages of a process that may lock any number.
  return pinned_kib != 0 || ((capabilities >> CAP_IPC_LOCK & 1) != 0 && may_use_io_uring());
}

}  // namespace perdure::track
