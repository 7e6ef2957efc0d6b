#include "process/restore/files.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "base/error.hpp"
#include "process/control/procfs.hpp"
#include "process/stamps.hpp"

namespace perdure::process {
namespace {

/// Messages are often sent to a new file at each start, and no result depends on the old ones.
bool holds_only_messages(const OpenFile& file) {
  return file.number == STDERR_FILENO && (file.flags & O_ACCMODE) == O_WRONLY;
}

std::uint64_t size_of(int descriptor) {
  struct stat status{};
  ::fstat(descriptor, &status);
  return static_cast<std::uint64_t>(status.st_size);
}

}  // namespace

void require_same_files(const ProcessState& state, bool trusts_data) {
  const auto require = [&](const FileStamp& stamp, std::string_view what) {
    const bool is_code = stamp.check == FileStamp::Check::content;
    const std::string difference = is_code || !trusts_data ? difference_from(stamp) : "";
    if (difference.empty()) return;
    std::string_view remedy =
        is_code ? "Put the old one back" : "Put it back, or go on regardless with --trust-files";
    if (difference.ends_with("only 0"))
      remedy =
          "A > on this command empties a file, and so may a scheduler that queues a job again. Leave it out, "
          "or have it append";
    fail(ErrorCode::schema_mismatch, "{} {} {}. {}", what, stamp.path, difference, remedy);
  };
  for (const FileStamp& stamp : state.mapped_files) {
    const bool is_code = stamp.check == FileStamp::Check::content;
    require(stamp, stamp.path == state.executable ? "the executable"
                   : is_code                      ? "the library"
                                                  : "the mapped file");
  }
  for (const OpenFile& file : state.files) {
    if (file.kind != OpenFile::Kind::path || holds_only_messages(file)) continue;
    require(file.stamp, file.stamp.check == FileStamp::Check::start ? "the output" : "the input");
  }
}

std::vector<std::string> check_streams(const ProcessState& state, bool trusts_data) {
  std::vector<std::string> notes;
  for (const OpenFile& file : state.files) {
    if (file.is_midstream == 0 || trusts_data) continue;
    struct stat status{};
    ::fstat(file.other, &status);
    const std::string fact =
        format_text("the program was partway through a stream on descriptor {}", file.other);
    if (!S_ISFIFO(status.st_mode) && !S_ISSOCK(status.st_mode) && ::isatty(file.other) == 0) {
      fail(ErrorCode::invalid_argument,
           "{}. Give it the rest through a pipe, or go on regardless with --trust-files", fact);
    }
    notes.push_back(fact + ", and takes what it reads now for the rest of that");
  }
  return notes;
}

ReopenedFiles::ReopenedFiles(const ProcessState& state) : pipes_(state.pipes.size()) {
  for (const OpenFile& file : state.files) lowest_ = std::max(lowest_, file.number + 1);
  for (const OpenFile& file : state.files) {
    int source = -1;
    if (file.kind == OpenFile::Kind::path) {
      source = reopen(file);
    } else if (file.kind == OpenFile::Kind::pipe) {
      source = pipe_end(file, state.pipes.at(static_cast<std::size_t>(file.other)));
    } else if (file.kind == OpenFile::Kind::duplicate) {
      const auto original = std::ranges::find(descriptors_, file.other, &std::pair<int, int>::first);
      if (original == descriptors_.end())
        fail(ErrorCode::damaged, "a checkpoint names a descriptor that it lacks");
      source = original->second;
    } else if (::fcntl(file.other, F_GETFD) == 0) {
      source = keep(file.other, "an inherited descriptor");
    } else {
      fail(ErrorCode::invalid_argument,
           "the program was started with descriptor {0} open. Give this command one too, as with "
           "{0}>/dev/null",
           file.other);
    }
    descriptors_.emplace_back(file.number, source);
  }
  // An end that the process had closed must be closed here too.
  pipes_.clear();
}

int ReopenedFiles::keep(int descriptor, std::string_view name) {
  if (!kept_.emplace_back([&] { return ::fcntl(descriptor, F_DUPFD_CLOEXEC, lowest_); }))
    fail_system(errno, name, "open it again");
  return kept_.back().get();
}

int ReopenedFiles::reopen(const OpenFile& file) {
  const FileStamp& stamp = file.stamp;
  const bool is_output = stamp.check == FileStamp::Check::start && (file.flags & O_ACCMODE) != O_RDONLY;
  // Whoever has let it pass, what it holds now is not ours to take back.
  const bool is_foreign = is_output && !difference_from(stamp).empty();
  if (is_foreign && holds_only_messages(file) && ::access(stamp.path.c_str(), W_OK) != 0)
    return keep(STDERR_FILENO, "standard error");
  const int kept = keep(open_path(stamp.path, file.flags & ~(O_CREAT | O_EXCL | O_TRUNC)).get(), stamp.path);
  const std::uint64_t offset = is_foreign && file.offset >= stamp.size_bytes ? size_of(kept) : file.offset;
  if (offset != 0 && ::lseek(kept, static_cast<off_t>(offset), SEEK_SET) < 0)
    fail_system(errno, stamp.path, "seek");
  if (is_output && !is_foreign) cuts_.push_back({kept, &stamp});
  return kept;
}

int ReopenedFiles::pipe_end(const OpenFile& file, const Pipe& pipe) {
  std::array<Descriptor, 2>& ends = pipes_.at(static_cast<std::size_t>(file.other));
  if (!ends[0]) {
    std::array<int, 2> made = {-1, -1};
    ends[0] = Descriptor([&] { return ::pipe2(made.data(), O_CLOEXEC | O_NONBLOCK) == 0 ? made[0] : -1; });
    ends[1] = Descriptor([&] { return made[1]; });
    if (!ends[0] || ::fcntl(made[1], F_SETPIPE_SZ, pipe.capacity_bytes) < 0 ||
        std::cmp_not_equal(::write(made[1], pipe.content.data(), pipe.content.size()), pipe.content.size())) {
      fail_system(errno, "a pipe of the program's", "make it again");
    }
  }
  const int kept = keep(ends.at((file.flags & O_ACCMODE) == O_RDONLY ? 0 : 1).get(), "a pipe");
  ::fcntl(kept, F_SETFL, file.flags & O_NONBLOCK);
  return kept;
}

void ReopenedFiles::cut_outputs_back() const {
  for (const Cut& cut : cuts_) {
    if (size_of(cut.descriptor) <= cut.stamp->size_bytes) continue;
    if (::ftruncate(cut.descriptor, static_cast<off_t>(cut.stamp->size_bytes)) != 0)
      fail_system(errno, cut.stamp->path, "cut it back");
  }
}

}  // namespace perdure::process
