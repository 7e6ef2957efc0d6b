#include "process/capture/outputs.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <chrono>

#include "process/control/procfs.hpp"
#include "process/stamps.hpp"

namespace perdure::process {
namespace {

bool is_old(const FileStamp& stamp) {
  // Some file systems take their times from a clock that ticks only now and then.
  constexpr std::chrono::milliseconds coarsest_tick{20};
  return std::chrono::nanoseconds(stamp.changed_ns) + coarsest_tick <
         std::chrono::system_clock::now().time_since_epoch();
}

void sync_name(const std::string& path) {
  const std::filesystem::path directory = std::filesystem::path(path).parent_path();
  // A directory that we may not read cannot be synced.
  if (::access(directory.c_str(), R_OK) != 0) return;
  Options existing;
  existing.create = false;
  existing.network_fs = true;
  open_unrecorded_medium(directory, existing)->sync();
}

}  // namespace

Outputs::Output& Outputs::find_or_open(const std::string& link, const std::string& path,
                                       const struct stat& status) {
  const std::pair key = {status.st_dev, status.st_ino};
  if (!outputs_.contains(key)) {
    const bool is_readable = ::access(link.c_str(), R_OK) == 0;
    outputs_.emplace(key, Output{open_file(link, path, is_readable ? O_RDONLY : O_WRONLY), is_readable});
  }
  return outputs_.at(key);
}

void Outputs::adopt(const std::string& link, const std::string& path) {
  if (struct stat status{}; ::stat(link.c_str(), &status) == 0 && S_ISREG(status.st_mode))
    find_or_open(link, path, status).is_open = false;
}

FileStamp Outputs::stamp(const std::string& link, std::string path, const struct stat& status,
                         bool is_read_too) {
  Output& output = find_or_open(link, path, status);
  output.is_open = true;
  FileStamp stamp = stamp_of(std::move(path), status);
  stamp.check = FileStamp::Check::start;
  // Otherwise its end is enough to tell it from another file that has taken its name.
  if (!is_read_too) stamp.checked_from = stamp.size_bytes - std::min(stamp.size_bytes, page_size);
  if (!output.is_readable) stamp.checked_from = stamp.size_bytes;
  const auto summary = [](const FileStamp& of) {
    return std::tie(of.path, of.size_bytes, of.changed_ns, of.checked_from);
  };
  if (output.is_stamp_settled && summary(stamp) == summary(output.stamp)) return output.stamp;
  output.needs_sync = true;
  if (!output.stamp.path.empty())
    growth_bytes_ += stamp.size_bytes - std::min(stamp.size_bytes, output.stamp.size_bytes);
  stamp.identity = identity_of(link);
  output.needs_name_synced = output.needs_name_synced || stamp.path != output.stamp.path;
  output.is_stamp_settled = is_old(stamp);
  stamp.checksum = checksum_of(*output.file, stamp);
  return output.stamp = stamp;
}

void Outputs::note_other_writes(pid_t process, const std::string& directory) {
  const std::string counts = read_text(proc_path(process, "io"));
  struct stat status{};
  ::stat(directory.c_str(), &status);
  const Traces now = {parse_number(field_of(counts, "wchar:")),
                      parse_number(field_of(counts, "write_bytes:")), stamp_of({}, status).changed_ns};
  const Traces before = traces_.value_or(now);
  const bool is_unexplained = now.written_bytes - before.written_bytes > std::exchange(growth_bytes_, 0);
  needs_wide_sync_ = (is_unexplained && now.dirtied_bytes != before.dirtied_bytes) ||
                     now.directory_changed_ns != before.directory_changed_ns;
  traces_ = now;
  directory_ = directory;
}

void Outputs::sync() {
  if (std::exchange(needs_wide_sync_, false) && ::access(directory_.c_str(), R_OK) == 0)
    sync_file_system(directory_);
  for (auto place = outputs_.begin(); place != outputs_.end();) {
    Output& output = place->second;
    if (std::exchange(output.needs_sync, false) || !output.is_open) output.file->sync();
    if (std::exchange(output.needs_name_synced, false)) sync_name(output.stamp.path);
    place = std::exchange(output.is_open, false) ? std::next(place) : outputs_.erase(place);
  }
}

void Outputs::sync_all() {
  for (auto& [key, output] : outputs_) output.is_open = false;
  needs_wide_sync_ = true;
  sync();
}

}  // namespace perdure::process
