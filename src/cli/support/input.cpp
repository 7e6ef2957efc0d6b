#include "cli/support/input.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <utility>

#include "base/error.hpp"
#include "cli/support/output.hpp"

namespace perdure::cli {
namespace {

std::string temporary_directory() {
  if (const char* const chosen = std::getenv("TMPDIR"); chosen != nullptr && *chosen != '\0') return chosen;
  return ::access("/var/tmp", W_OK) == 0 ? "/var/tmp" : "/tmp";  // The second is often held in memory.
}

[[noreturn]] void fail_to_copy(int error_number, std::string_view name) {
  fail(ErrorCode::io, "cannot copy {} to a temporary file in {}: {}. Set TMPDIR to a directory with room",
       name, temporary_directory(), describe_errno(error_number));
}

Descriptor make_temporary_file(std::string_view for_name) {
  std::string path = temporary_directory() + "/perdure-XXXXXX";
  Descriptor file([&] { return ::mkostemp(path.data(), O_CLOEXEC); });
  if (!file) fail_to_copy(errno, for_name);
  ::unlink(path.c_str());
  return file;
}

}  // namespace

Input::Input(const std::string& path, Passes passes) : name_(path == "-" ? "standard input" : path) {
  file_ = Descriptor([&] {
    return path == "-" ? ::fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                       : ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
  });
  struct stat status{};
  if (!file_ || ::fstat(file_.get(), &status) != 0) fail_system(errno, name_, "open");
  if (S_ISREG(status.st_mode)) {
    const off_t start = std::max<off_t>(::lseek(file_.get(), 0, SEEK_CUR), 0);
    start_ = static_cast<std::uint64_t>(start);
    size_bytes_ = static_cast<std::uint64_t>(std::max<off_t>(status.st_size - start, 0));
  } else if (passes == Passes::two) {
    copy_ = make_temporary_file(name_);
  }
}

bool Input::is_terminal() const { return ::isatty(file_.get()) == 1; }

std::size_t Input::read(std::span<char> into) {
  while (!ended_) {  // Remembered, since a terminal would wait for more.
    const ssize_t result = ::read(file_.get(), into.data(), into.size());
    if (result >= 0) {
      const auto count = static_cast<std::size_t>(result);
      if (copy_) copy_aside(into.first(count));
      position_ += count;
      ended_ = count == 0;
      return count;
    }
    if (errno == EAGAIN) {
      pollfd wanted{file_.get(), POLLIN, 0};
      ::poll(&wanted, 1, -1);
    } else if (errno != EINTR) {
      fail_system(errno, name_, "read");
    }
  }
  return 0;
}

void Input::rewind() {
  if (copy_) file_ = std::exchange(copy_, Descriptor());
  if (::lseek(file_.get(), static_cast<off_t>(start_), SEEK_SET) < 0) fail_system(errno, name_, "read again");
  size_bytes_ = std::exchange(position_, 0);
  ended_ = false;
}

void Input::copy_aside(std::span<const char> bytes) {
  const int error_number = write_all(copy_.get(), {bytes.data(), bytes.size()});
  if (error_number != 0) fail_to_copy(error_number, name_);
}

}  // namespace perdure::cli
