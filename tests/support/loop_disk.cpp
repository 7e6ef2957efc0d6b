#include "support/loop_disk.hpp"

#include <fcntl.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include <cerrno>
#include <fstream>

#include "base/error.hpp"
#include "medium/medium.hpp"
#include "support/errors.hpp"
#include "support/process.hpp"

namespace perdure::testing {
namespace {

namespace fs = std::filesystem;

// EXT4_IOC_SHUTDOWN and EXT4_GOING_FLAGS_NOLOGFLUSH, which Debian 12's headers lack.
constexpr unsigned long shutdown_request = _IOR('X', 125, std::uint32_t);
constexpr std::uint32_t flush_nothing = 2;

/// The file behind the loop device that holds `descriptor`. Empty if it is on any other kind of device.
std::string backing_file_of(const Descriptor& descriptor) {
  struct stat status{};
  if (::fstat(descriptor.get(), &status) != 0) return "";
  std::ifstream label(
      format_text("/sys/dev/block/{}:{}/loop/backing_file", major(status.st_dev), minor(status.st_dev)));
  std::string path;
  std::getline(label, path);
  return path;
}

Descriptor open_directory(const fs::path& path) {
  return Descriptor([&] { return ::open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC); });
}

std::optional<std::string> failure_of(const std::vector<std::string>& command) {
  try {
    const ProcessResult result = run_process(command);
    if (result.status == 0) return std::nullopt;
    return command.front() + " failed: " + result.err;
  } catch (const std::exception& error) {
    return error.what();
  }
}

}  // namespace

LoopDisk::~LoopDisk() {
  if (is_mounted_) ::umount2(mount_point_.c_str(), MNT_DETACH);
}

std::optional<std::string> LoopDisk::create(std::uint64_t size_bytes) {
  if (::geteuid() != 0) return "only root can mount a file system";
  // In a namespace of its own, the mount ends with this process however that ends.
  if (::unshare(CLONE_NEWNS) != 0 || ::mount(nullptr, "/", nullptr, MS_REC | MS_SLAVE, nullptr) != 0) {
    return "no private mount namespace: " + describe_errno(errno);
  }
  fs::create_directory(mount_point_);
  std::ofstream(image_).close();
  fs::resize_file(image_, size_bytes);
  if (auto failure = failure_of({"mkfs.ext4", "-q", "-b", "4096", "-m", "0", image_})) return failure;
  if (auto failure = mount()) return failure;
  if (backing_file_of(open_directory(mount_point_)) != image_)
    return "/sys does not identify the loop device";
  return std::nullopt;
}

std::optional<std::string> LoopDisk::mount() {
  // The journal's own commits, every five seconds, would make up for a missing sync.
  auto failure =
      failure_of({"mount", "--no-mtab", "-t", "ext4", "-o", "loop,commit=600", image_, mount_point_});
  is_mounted_ = !failure;
  return failure;
}

void LoopDisk::fill(std::uint64_t spare_bytes) const {
  const auto ballast = open_medium(mount_point_, {})->open_or_create("ballast");
  // Once delayed allocations are settled, the file system finds a little more.
  for (int pass = 0; pass < 3; ++pass) {
    for (const std::size_t size_bytes : {std::size_t{256 * kib}, block_bytes}) {
      const std::vector<std::byte> filler(size_bytes, std::byte{1});
      EXPECT_THAT(
          [&] {
            for (;;) ballast->write(ballast->size(), filler);
          },
          fails_with(ErrorCode::disk_full));
    }
    ballast->sync();
  }
  ballast->resize(ballast->size() - spare_bytes);
  ballast->sync();
}

void LoopDisk::make_room() const { fs::remove(mount_point_ / "ballast"); }

void LoopDisk::cut_power() {
  // The request stops whichever file system the descriptor is on, so that must be ours beyond doubt.
  const Descriptor root = open_directory(mount_point_);
  if (backing_file_of(root) != image_) throw std::logic_error("the mount point is not on the test's image");
  if (::ioctl(root.get(), shutdown_request, &flush_nothing) != 0) {
    fail_system(errno, mount_point_.string(), "stop the file system");
  }
}

void LoopDisk::make_read_only() {
  if (::mount(nullptr, mount_point_.c_str(), nullptr, MS_REMOUNT | MS_RDONLY, nullptr) != 0) {
    fail_system(errno, mount_point_.string(), "remount");
  }
}

void LoopDisk::remount() {
  if (::umount(mount_point_.c_str()) != 0) fail_system(errno, mount_point_.string(), "unmount");
  if (const auto failure = mount()) throw std::runtime_error(*failure);
}

}  // namespace perdure::testing
