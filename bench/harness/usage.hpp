#pragma once

// What a process uses, as the kernel counts it. Unless one is named, that is the calling process.

#include <sys/types.h>
#include <unistd.h>

#include <cstdint>

namespace perdure::bench {

/// Resident memory, without the page cache.
std::uint64_t anonymous_memory_bytes(pid_t process = getpid());

/// All resident memory, mapped files included.
std::uint64_t resident_bytes(pid_t process);

/// The most that `resident_bytes` has been, as the kernel records it: no sampling can miss a short peak.
std::uint64_t peak_resident_bytes(pid_t process);
void reset_peak_resident_bytes(pid_t process);

/// How a range of addresses is backed.
struct PageUse {
  std::uint64_t mapped_bytes = 0;
  std::uint64_t resident_bytes = 0;
  std::uint64_t huge_bytes = 0;
};

/// The sums over all of the calling process's mappings that overlap the range.
PageUse page_use(std::uintptr_t address, std::uint64_t size_bytes);

/// Of all threads of the calling process, since it started.
std::uint64_t page_faults();

/// User and system time of all threads, without the calling one.
double other_threads_cpu_seconds(pid_t process = getpid());

struct WrittenBytes {
  /// Handed to `write` and its kin.
  std::uint64_t by_calls = 0;
  /// Bound for the disk, also through a mapping.
  std::uint64_t to_storage = 0;

  bool operator==(const WrittenBytes&) const = default;
};

WrittenBytes written_bytes(pid_t process = getpid());

/// Waits until the process's other threads neither compute, write nor wait for the disk. Returns for how
/// many seconds they were still busy. Throws if they go on for minutes.
double wait_until_quiet(pid_t process = getpid());

}  // namespace perdure::bench
