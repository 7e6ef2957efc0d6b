#include "harness/usage.hpp"

#include <sys/resource.h>

#include <ctime>
#include <filesystem>
#include <fstream>
#include <stdexcept>
#include <string>
#include <system_error>

#include "harness/clock.hpp"
#include "harness/machine.hpp"

namespace perdure::bench {
namespace {

std::string proc_path(pid_t process, const char* name) {
  return "/proc/" + std::to_string(process) + "/" + name;
}

std::uint64_t number_in(const std::string& file, const char* field) {
  const std::string text = read_field(file, field);
  if (text.empty()) throw std::runtime_error(std::string("this kernel has no ") + field + " in " + file);
  return std::stoull(text);
}

double cpu_seconds(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec) * 1e-9;
}

/// A thread inside a long `fdatasync` shows in no counter, only in its state.
bool any_thread_waits_for_disk(pid_t process) {
  for (const auto& task : std::filesystem::directory_iterator(proc_path(process, "task"))) {
    if (read_field(task.path() / "status", "State").starts_with('D')) return true;
  }
  return false;
}

}  // namespace

std::uint64_t anonymous_memory_bytes(pid_t process) {
  const std::string status = proc_path(process, "status");
  return (number_in(status, "RssAnon") + number_in(status, "RssShmem")) * 1024;
}

std::uint64_t resident_bytes(pid_t process) {
  return number_in(proc_path(process, "status"), "VmRSS") * 1024;
}

std::uint64_t peak_resident_bytes(pid_t process) {
  return number_in(proc_path(process, "status"), "VmHWM") * 1024;
}

void reset_peak_resident_bytes(pid_t process) {
  const std::string file = proc_path(process, "clear_refs");
  if (!(std::ofstream(file) << "5" << std::flush)) throw std::runtime_error("cannot write " + file);
}

PageUse page_use(std::uintptr_t address, std::uint64_t size_bytes) {
  std::ifstream mappings("/proc/self/smaps");
  if (!mappings) throw std::runtime_error("this kernel has no /proc/self/smaps");
  PageUse use;
  bool overlaps = false;
  for (std::string word, rest; mappings >> word && std::getline(mappings, rest);) {
    if (!word.ends_with(':')) {  // A mapping's first line starts with its range, and its fields follow.
      const std::uint64_t start = std::stoull(word, nullptr, 16);
      const std::uint64_t end = std::stoull(word.substr(word.find('-') + 1), nullptr, 16);
      overlaps = start < address + size_bytes && end > address;
    } else if (overlaps) {
      if (word == "Size:") use.mapped_bytes += std::stoull(rest) * 1024;
      if (word == "Rss:") use.resident_bytes += std::stoull(rest) * 1024;
      if (word == "AnonHugePages:" || word.ends_with("PmdMapped:"))
        use.huge_bytes += std::stoull(rest) * 1024;
    }
  }
  return use;
}

std::uint64_t page_faults() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return static_cast<std::uint64_t>(usage.ru_minflt + usage.ru_majflt);
}

double other_threads_cpu_seconds(pid_t process) {
  if (process == getpid())
    return cpu_seconds(CLOCK_PROCESS_CPUTIME_ID) - cpu_seconds(CLOCK_THREAD_CPUTIME_ID);
  clockid_t clock = 0;
  if (const int error = clock_getcpuclockid(process, &clock); error != 0) {
    throw std::system_error(error, std::generic_category(), "cannot read a process's CPU time");
  }
  return cpu_seconds(clock);
}

WrittenBytes written_bytes(pid_t process) {
  const std::string io = proc_path(process, "io");
  return {number_in(io, "wchar"), number_in(io, "write_bytes")};
}

double wait_until_quiet(pid_t process) {
  constexpr double window_seconds = 0.01;
  constexpr double quiet_cpu_share = 0.1;
  constexpr double patience_seconds = 300;
  const Stopwatch watch;
  while (watch.seconds() < patience_seconds) {
    const double busy_seconds = watch.seconds();
    const double cpu_before = other_threads_cpu_seconds(process);
    const WrittenBytes written_before = written_bytes(process);
    sleep_seconds(window_seconds);
    if (!any_thread_waits_for_disk(process) && written_bytes(process) == written_before &&
        other_threads_cpu_seconds(process) - cpu_before < quiet_cpu_share * window_seconds) {
      return busy_seconds;
    }
  }
  throw std::runtime_error("background work did not end within five minutes");
}

}  // namespace perdure::bench
