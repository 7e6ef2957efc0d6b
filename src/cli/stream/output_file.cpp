#include "cli/stream/output_file.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <cstdio>

#include "base/error.hpp"
#include "cli/support/output.hpp"

namespace perdure::cli {
namespace {

Descriptor open_path(const std::filesystem::path& path, int flags) {
  return Descriptor([&] { return ::open(path.c_str(), flags | O_CLOEXEC, 0600); });
}

}  // namespace

OutputFile::OutputFile(const std::string& name) : name_(name) {
  namespace fs = std::filesystem;
  if (name == "-") return;
  if (name.empty()) fail(ErrorCode::invalid_argument, "the name of the output file is empty");
  std::error_code error;
  if (fs::exists(name, error) && !fs::is_regular_file(name, error)) {
    file_ = open_path(name, O_WRONLY);
  } else {
    // A symbolic link stays one.
    target_ = fs::weakly_canonical(fs::absolute(name), error);
    if (error) fail_system(error.value(), name, "write");
    partial_ =
        target_.parent_path() / format_text(".perdure-partial-{}-{}", ::getpid(),
                                            std::chrono::system_clock::now().time_since_epoch().count());
    // Where it can go without a name, not even a kill leaves it behind.
    if (::access("/proc/self/fd", F_OK) == 0) file_ = open_path(target_.parent_path(), O_WRONLY | O_TMPFILE);
    is_nameless_ = static_cast<bool>(file_);
    if (!file_) file_ = open_path(partial_, O_WRONLY | O_CREAT | O_EXCL);
  }
  if (!file_) fail_system(errno, name, "write");
}

OutputFile::~OutputFile() {
  if (!partial_.empty()) ::unlink(partial_.c_str());
}

void OutputFile::write(std::string_view bytes) {
  if (!file_) return print(bytes);
  if (const int error_number = write_all(file_.get(), bytes)) fail_system(error_number, name_, "write");
}

void OutputFile::finish() {
  if (partial_.empty()) return;
  if (::fdatasync(file_.get()) != 0) fail_system(errno, name_, "write");
  const std::string self = format_text("/proc/self/fd/{}", file_.get());
  if ((is_nameless_ &&
       ::linkat(AT_FDCWD, self.c_str(), AT_FDCWD, partial_.c_str(), AT_SYMLINK_FOLLOW) != 0) ||
      std::rename(partial_.c_str(), target_.c_str()) != 0) {
    fail_system(errno, name_, "create");
  }
  partial_.clear();
  const Descriptor directory = open_path(target_.parent_path(), O_RDONLY | O_DIRECTORY);
  if (directory && ::fsync(directory.get()) != 0 && errno != EINVAL) fail_system(errno, name_, "create");
}

}  // namespace perdure::cli
