#include "process/stamps.hpp"

#include <fcntl.h>

#include <algorithm>
#include <cerrno>

#include "base/checksum.hpp"
#include "base/error.hpp"
#include "medium/posix_file.hpp"
#include "process/control/procfs.hpp"

namespace perdure::process {

std::unique_ptr<File> open_file(const std::string& path, const std::string& name, int flags) {
  return std::make_unique<PosixFile>(name, open_path(path, flags | O_NONBLOCK), Sharing{});
}

FileStamp stamp_of(std::string path, const struct stat& status) {
  const auto changed_ns = static_cast<std::uint64_t>(status.st_mtim.tv_sec) * 1'000'000'000 +
                          static_cast<std::uint64_t>(status.st_mtim.tv_nsec);
  return {std::move(path), FileStamp::Check::none, static_cast<std::uint64_t>(status.st_size), changed_ns};
}

std::uint64_t checksum_of(const File& file, const FileStamp& stamp,
                          detail::FunctionRef<void(std::string_view)> look) {
  std::vector<std::byte> buffer(std::min(stamp.size_bytes - stamp.checked_from, 256 * kib));
  std::uint64_t sum = 0;
  for (std::uint64_t at = stamp.checked_from; at < stamp.size_bytes; at += buffer.size()) {
    const MutableBytes wanted =
        MutableBytes(buffer).first(std::min<std::uint64_t>(buffer.size(), stamp.size_bytes - at));
    const Bytes piece = wanted.first(file.read(at, wanted));
    look(chars_of(piece));
    sum = checksum(piece, sum);
  }
  return sum;
}

std::uint64_t checksum_of(const File& file, const FileStamp& stamp) {
  return checksum_of(file, stamp, [](std::string_view /*piece*/) {});
}

std::uint64_t identity_of(const std::string& path) {
  struct statx status{};
  ::statx(AT_FDCWD, path.c_str(), 0, STATX_INO | STATX_BTIME, &status);
  return checksum(bytes_of(status.stx_btime), status.stx_ino);
}

std::string difference_from(const FileStamp& stamp) {
  using Check = FileStamp::Check;
  struct stat status{};
  if (::stat(stamp.path.c_str(), &status) != 0)
    return format_text("cannot be found ({})", describe_errno(errno));
  if (stamp.check == Check::none) return {};
  if (!S_ISREG(status.st_mode)) return "is no longer a regular file";
  const FileStamp found = stamp_of(stamp.path, status);
  if (stamp.check == Check::start && found.size_bytes < stamp.size_bytes) {
    return format_text("had {} bytes at the checkpoint, and has only {}", stamp.size_bytes, found.size_bytes);
  }
  bool is_same = stamp.check == Check::start || found.size_bytes == stamp.size_bytes;
  if (stamp.check == Check::time) {
    is_same = is_same && found.changed_ns == stamp.changed_ns;
  } else if (stamp.checked_from != stamp.size_bytes) {
    is_same = is_same && checksum_of(*open_file(stamp.path, stamp.path, O_RDONLY), stamp) == stamp.checksum;
  } else if (found.size_bytes != stamp.size_bytes && identity_of(stamp.path) != stamp.identity) {
    return "is another file than at the checkpoint";
  }
  return is_same ? "" : "has changed since the checkpoint";
}

}  // namespace perdure::process
