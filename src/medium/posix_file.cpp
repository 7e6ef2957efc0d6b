#include "medium/posix_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <utility>

#include "base/error.hpp"

namespace perdure {
namespace {

template <class Call>
auto retry_if_interrupted(Call call) {
  auto result = call();
  while (result < 0 && errno == EINTR) result = call();
  return result;
}

off_t to_offset(std::uint64_t value) { return static_cast<off_t>(value); }

struct flock describe_lock(LockRange range, int type) {
  struct flock lock{};
  lock.l_type = static_cast<short>(type);
  lock.l_whence = SEEK_SET;
  lock.l_start = to_offset(range.start);
  lock.l_len = to_offset(range.length);
  return lock;
}

class PosixFile final : public File {
 public:
  PosixFile(std::string path, Descriptor descriptor)
      : path_(std::move(path)), descriptor_(std::move(descriptor)) {}

  ~PosixFile() override {
    // A child between vfork and exec shares the description, and would keep the locks a while longer.
    if (!has_locked_ || opened_at_depth_ != fork_depth()) return;
    struct flock everything = describe_lock({}, F_UNLCK);
    ::fcntl(fd(), F_OFD_SETLK, &everything);
  }

  [[nodiscard]] const std::string& path() const override { return path_; }

  [[nodiscard]] std::uint64_t size() const override {
    struct stat status{};
    check(::fstat(fd(), &status), "read the size");
    return static_cast<std::uint64_t>(status.st_size);
  }

  std::size_t read(std::uint64_t offset, MutableBytes into) const override {
    std::size_t done = 0;
    while (done < into.size()) {
      const ssize_t count = retry_if_interrupted(
          [&] { return ::pread(fd(), into.data() + done, into.size() - done, to_offset(offset + done)); });
      check(count, "read");
      if (count == 0) break;
      done += static_cast<std::size_t>(count);
    }
    return done;
  }

  std::size_t write_some(std::uint64_t offset, Bytes bytes) override {
    const ssize_t count =
        retry_if_interrupted([&] { return ::pwrite(fd(), bytes.data(), bytes.size(), to_offset(offset)); });
    check(count, "write");
    if (count == 0) fail_system(ENOSPC, path_, "write");
    return static_cast<std::size_t>(count);
  }

  void zero(std::uint64_t offset, std::uint64_t length) override {
    const int result = retry_if_interrupted([&] {
      return ::fallocate(fd(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, to_offset(offset),
                         to_offset(length));
    });
    if (result == 0) return;
    if (errno != EOPNOTSUPP && errno != ENOSYS) fail_system(errno, path_, "free space");
    const std::vector<std::byte> zeros(64 * kib);
    for (const std::uint64_t end = std::min(offset + length, size()); offset < end; offset += zeros.size()) {
      write(offset, Bytes(zeros).first(std::min<std::uint64_t>(zeros.size(), end - offset)));
    }
  }

  void resize(std::uint64_t size_bytes) override {
    check(retry_if_interrupted([&] { return ::ftruncate(fd(), to_offset(size_bytes)); }), "resize");
  }

  void start_writeback(std::uint64_t offset, std::uint64_t length) override {
    // With no WAIT flag this does not consume a write error, so the sync that follows still reports it.
    ::sync_file_range(fd(), to_offset(offset), to_offset(length), SYNC_FILE_RANGE_WRITE);
  }

  void sync_from(CallSite /*site*/) override {
    if (retry_if_interrupted([&] { return ::fdatasync(fd()); }) == 0) return;
    const int error_number = errno;
    // A file system that cannot be written may have no sync, and has nothing that needs one.
    const bool is_reader = (::fcntl(fd(), F_GETFL) & O_ACCMODE) == O_RDONLY;
    if (is_reader && (error_number == EINVAL || error_number == EROFS)) return;
    fail_system(error_number, path_, "sync");
  }

  bool try_lock(LockRange range, Access access) override {
    has_locked_.store(true, std::memory_order_relaxed);
    struct flock lock = describe_lock(range, access == Access::write ? F_WRLCK : F_RDLCK);
    if (::fcntl(fd(), F_OFD_SETLK, &lock) == 0) return true;
    if (errno != EAGAIN && errno != EACCES) fail_system(errno, path_, "lock");
    return false;
  }

  void unlock(LockRange range) override {
    struct flock lock = describe_lock(range, F_UNLCK);
    check(::fcntl(fd(), F_OFD_SETLK, &lock), "unlock");
  }

  [[nodiscard]] std::optional<LockRange> find_lock(LockRange range) const override {
    struct flock lock = describe_lock(range, F_WRLCK);
    check(::fcntl(fd(), F_OFD_GETLK, &lock), "look for locks");
    if (lock.l_type == F_UNLCK) return std::nullopt;
    return LockRange{static_cast<std::uint64_t>(lock.l_start), static_cast<std::uint64_t>(lock.l_len)};
  }

 private:
  [[nodiscard]] int fd() const { return descriptor_.get(); }

  void check(ssize_t result, std::string_view action) const {
    if (result < 0) fail_system(errno, path_, action);
  }

  std::string path_;
  Descriptor descriptor_;
  unsigned opened_at_depth_ = fork_depth();
  std::atomic<bool> has_locked_ = false;
};

}  // namespace

std::unique_ptr<File> make_posix_file(std::string path, Descriptor descriptor) {
  return std::make_unique<PosixFile>(std::move(path), std::move(descriptor));
}

}  // namespace perdure
