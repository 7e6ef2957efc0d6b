#pragma once

// What /proc says of a process. Failures throw `Error`.

#include <sys/types.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/descriptor.hpp"
#include "process/state.hpp"

namespace perdure::process {

std::string proc_path(pid_t process, std::string_view name);
Descriptor open_path(const std::string& path, int flags);
std::string read_text(const std::string& path);
void write_text(const std::string& path, std::string_view text);
std::string read_link(const std::string& path);
/// The entries of a directory that are numbers, in rising order.
std::vector<int> list_numbers(const std::string& path);

std::vector<std::string_view> split_words(std::string_view text);
/// 0 if it does not start with one.
std::uint64_t parse_number(std::string_view text, int base = 10);
/// The rest of the line that starts with `key`, less its blanks. Empty if there is none.
std::string_view field_of(std::string_view text, std::string_view key);

/// The fields of /proc/PID/stat, by their numbers in proc(5). Those that are no numbers are 0.
std::vector<std::uint64_t> read_stat(pid_t process);

/// The id that a process or thread has in its own namespace, from its file `status`.
pid_t own_id_of(const std::string& status_path);

struct Mapped {
  Range range;
  std::uint8_t protection = 0;
  bool is_shared = false;
  std::uint64_t offset = 0;
  std::uint64_t inode = 0;
  std::string name;

  [[nodiscard]] bool is_kernels() const { return name == "[vdso]" || name.starts_with("[vvar"); }
};

/// In rising order, and without `[vsyscall]`, which is the same in all processes.
std::vector<Mapped> read_maps(pid_t process);

/// Whether a path from /proc is that of a file which has been removed.
inline bool is_deleted(std::string_view path) { return path.ends_with(" (deleted)"); }

}  // namespace perdure::process
