#include "process/capture/descriptors.hpp"

#include <fcntl.h>
#include <linux/kcmp.h>
#include <linux/magic.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "base/error.hpp"
#include "process/control/procfs.hpp"
#include "process/stamps.hpp"

namespace perdure::process {
namespace {

struct Found {
  OpenFile file;
  std::string link;
  std::string target;
  struct stat status{};
  bool has_lock = false;

  [[nodiscard]] bool can_read() const { return (file.flags & O_ACCMODE) != O_WRONLY; }
  [[nodiscard]] bool can_write() const { return (file.flags & O_ACCMODE) != O_RDONLY; }
  [[nodiscard]] bool is_same_file(const Found& other) const {
    return status.st_dev == other.status.st_dev && status.st_ino == other.status.st_ino;
  }
};

Found look_at(pid_t process, int number) {
  Found found = {{.number = number}, proc_path(process, format_text("fd/{}", number)), {}};
  found.target = read_link(found.link);
  if (::stat(found.link.c_str(), &found.status) != 0) fail_system(errno, found.target, "look at it");
  const std::string details = read_text(proc_path(process, format_text("fdinfo/{}", number)));
  found.file.flags = static_cast<std::int32_t>(parse_number(field_of(details, "flags:"), 8));
  found.file.offset = parse_number(field_of(details, "pos:"));
  found.has_lock = !field_of(details, "lock:").empty();
  return found;
}

[[noreturn]] void fail_to_inspect(std::string_view action) {
  fail(ErrorCode::unsupported, "cannot {}: {}{}", action, describe_errno(errno),
       errno == EPERM ? ". A container needs the capability SYS_PTRACE for that" : "");
}

/// Whether both come from one `open`, and so share an offset.
bool is_same_opening(pid_t process, int number, pid_t other_process, int other_number) {
  const long order = ::syscall(SYS_kcmp, process, other_process, KCMP_FILE, number, other_number);
  if (order < 0 && errno != EBADF) fail_to_inspect("compare its descriptors");
  return order == 0;
}

/// /dev/null, zero, full, random and urandom.
bool is_stateless_device(const struct stat& status) {
  constexpr std::array minors = {3U, 5U, 7U, 8U, 9U};
  return S_ISCHR(status.st_mode) && major(status.st_rdev) == 1 &&
         std::ranges::count(minors, minor(status.st_rdev)) != 0;
}

bool is_made_by_kernel(const std::string& link) {
  struct statfs system{};
  return ::statfs(link.c_str(), &system) == 0 &&
         (system.f_type == PROC_SUPER_MAGIC || system.f_type == SYSFS_MAGIC);
}

bool has_lost_other_end(const Descriptor& pipe) {
  pollfd watched = {pipe.get(), 0, 0};
  return ::poll(&watched, 1, 0) > 0;
}

std::size_t waiting_bytes(const Descriptor& pipe) {
  int size_bytes = 0;
  ::ioctl(pipe.get(), FIONREAD, &size_bytes);
  return static_cast<std::size_t>(size_bytes);
}

/// Leaves it in the pipe.
std::string content_of(const Descriptor& pipe, int capacity_bytes) {
  std::string content(waiting_bytes(pipe), '\0');
  if (content.empty()) return content;
  std::array<int, 2> ends = {-1, -1};
  const Descriptor reader([&] { return ::pipe2(ends.data(), O_CLOEXEC | O_NONBLOCK) == 0 ? ends[0] : -1; });
  const Descriptor writer([&] { return ends[1]; });
  if (!reader || ::fcntl(writer.get(), F_SETPIPE_SZ, capacity_bytes) < 0 ||
      std::cmp_not_equal(::tee(pipe.get(), writer.get(), content.size(), SPLICE_F_NONBLOCK),
                         content.size()) ||
      std::cmp_not_equal(::read(reader.get(), content.data(), content.size()), content.size())) {
    fail_system(errno, "a pipe of the program's", "copy it");
  }
  return content;
}

class Surveyor {
 public:
  Surveyor(const DescriptorSurvey& survey, ProcessState& state, Obstacles& obstacles)
      : survey_(survey), state_(state), obstacles_(obstacles) {}

  void run() {
    for (const int number : list_numbers(proc_path(survey_.process, "fd")))
      all_.push_back(look_at(survey_.process, number));
    for (Found& found : all_) {
      if (!find_original(found)) describe(found);
      state_.files.push_back(found.file);
    }
  }

 private:
  bool find_original(Found& found) const {
    for (const Found& earlier : std::span(all_.data(), &found)) {
      if (!earlier.is_same_file(found) ||
          !is_same_opening(survey_.process, earlier.file.number, survey_.process, found.file.number))
        continue;
      // Standard output and error on one terminal may each be given another at the resume.
      if (earlier.file.kind == OpenFile::Kind::inherited) return false;
      found.file.kind = OpenFile::Kind::duplicate;
      found.file.other = earlier.file.number;
      return true;
    }
    return false;
  }

  bool find_inherited(Found& found) const {
    for (const int own : survey_.inherited) {
      if (!is_same_opening(::getpid(), own, survey_.process, found.file.number)) continue;
      if (found.file.kind != OpenFile::Kind::inherited || own == found.file.number) found.file.other = own;
      found.file.kind = OpenFile::Kind::inherited;
    }
    return found.file.kind == OpenFile::Kind::inherited;
  }

  void describe(Found& found) {
    const mode_t mode = found.status.st_mode;
    const bool is_stored = S_ISREG(mode) || S_ISDIR(mode);
    // One that has no name, such as a here-document or one that captures output, is passed on like a pipe. So
    // is the lock of a command that has started this one.
    const bool is_passed_on =
        is_deleted(found.target) || (found.has_lock && found.file.number > STDERR_FILENO);
    if (is_stored && !(is_passed_on && find_inherited(found))) return describe_stored(found);
    if (is_stored && found.file.number == STDIN_FILENO && found.file.offset != 0 &&
        std::cmp_less(found.file.offset, found.status.st_size)) {
      found.file.is_midstream = 1;
    }
    if (S_ISFIFO(mode)) return describe_pipe(found);
    if (find_inherited(found)) return;
    found.file.stamp.path = found.target;
    if (is_stateless_device(found.status)) return;
    if (S_ISSOCK(mode)) return obstacles_.add("a socket (descriptor {})", found.file.number);
    const bool is_device = S_ISCHR(mode) || S_ISBLK(mode);
    obstacles_.add("{} ({}, descriptor {})", is_device ? "a device" : "an object of the kernel's",
                   found.target, found.file.number);
  }

  void describe_stored(Found& found) {
    const auto refuse = [&](std::string_view what) {
      obstacles_.add("{} ({}, descriptor {})", what, found.target, found.file.number);
    };
    if (!found.target.starts_with('/') || is_made_by_kernel(found.link))
      return refuse("an object of the kernel's");
    if (found.status.st_nlink == 0 || is_deleted(found.target)) return refuse("a file that has been removed");
    if (found.has_lock) return refuse("a lock on a file");
    found.file.stamp = stamp_of(found.target, found.status);
    if (S_ISDIR(found.status.st_mode) || (found.file.flags & O_PATH) != 0) return;
    bool is_written = false;
    bool is_read = std::ranges::count(state_.mapped_files, found.target, &FileStamp::path) != 0;
    for (const Found& other : all_) {
      is_written = is_written || (other.is_same_file(found) && other.can_write());
      is_read = is_read || (other.is_same_file(found) && other.can_read());
    }
    if (!is_written) {
      found.file.stamp.check = FileStamp::Check::time;
    } else if (is_read && found.file.stamp.size_bytes > Outputs::max_checked_bytes) {
      refuse("a file of over 256 MiB that it both reads and writes");
    } else if (survey_.outputs != nullptr) {
      found.file.stamp = survey_.outputs->stamp(found.link, found.target, found.status, is_read);
    }
  }

  void describe_pipe(Found& found) {
    const bool is_inherited = find_inherited(found);
    if (is_inherited && found.can_write()) return;
    const Descriptor end = borrow_descriptor(survey_.process, found.file.number);
    const auto is_other_end = [&](const Found& other) {
      return other.is_same_file(found) && other.can_write() != found.can_write();
    };
    const bool is_whole =
        has_lost_other_end(end) || (!is_inherited && std::ranges::any_of(all_, is_other_end));
    if (is_inherited && !is_whole) {
      found.file.stamp.path = found.target;
      if (waiting_bytes(end) != 0) survey_.used_pipes.insert(found.target);
      if (!survey_.has_run) return;
      found.file.is_midstream = survey_.used_pipes.contains(found.target) ? 1 : 0;
      // What it has been given cannot be had again. While it waits for more, a new input can go on from
      // there.
      if (waiting_bytes(end) != 0)
        obstacles_.add("input that is still arriving through a pipe (descriptor {})", found.file.number);
      return;
    }
    if (!is_whole || (!is_inherited && !found.target.starts_with("pipe:")) ||
        (found.file.flags & O_DIRECT) != 0) {
      return obstacles_.add("a pipe to another process (descriptor {})", found.file.number);
    }
    const auto [place, is_new] = pipes_.emplace(found.status.st_ino, state_.pipes.size());
    if (is_new) state_.pipes.push_back({::fcntl(end.get(), F_GETPIPE_SZ), {}});
    Pipe& pipe = state_.pipes[place->second];
    if (found.can_read()) pipe.content = content_of(end, pipe.capacity_bytes);
    found.file.kind = OpenFile::Kind::pipe;
    found.file.other = static_cast<std::int32_t>(place->second);
  }

  const DescriptorSurvey& survey_;
  ProcessState& state_;
  Obstacles& obstacles_;
  std::vector<Found> all_;
  std::map<ino_t, std::size_t> pipes_;
};

}  // namespace

std::vector<int> list_inheritable_descriptors() {
  std::vector<int> numbers = list_numbers("/proc/self/fd");
  std::erase_if(numbers, [](int number) { return ::fcntl(number, F_GETFD) != 0; });
  return numbers;
}

Descriptor borrow_descriptor(pid_t process, int number) {
  const Descriptor handle([&] { return static_cast<int>(::syscall(SYS_pidfd_open, process, 0)); });
  Descriptor borrowed(
      [&] { return handle ? static_cast<int>(::syscall(SYS_pidfd_getfd, handle.get(), number, 0)) : -1; });
  if (!borrowed) fail_to_inspect(format_text("borrow its descriptor {}", number));
  return borrowed;
}

void describe_descriptors(const DescriptorSurvey& survey, ProcessState& state, Obstacles& obstacles) {
  Surveyor(survey, state, obstacles).run();
}

}  // namespace perdure::process
