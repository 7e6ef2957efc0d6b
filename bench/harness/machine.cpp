#include "harness/machine.hpp"

#include <fmt/core.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <fstream>
#include <sstream>
#include <thread>

namespace perdure::bench {
namespace {

std::string first_line(const std::filesystem::path& file) {
  std::ifstream input(file);
  std::string line;
  std::getline(input, line);
  return line;
}

}  // namespace

std::string read_field(const std::filesystem::path& file, std::string_view field) {
  std::ifstream input(file);
  for (std::string line; std::getline(input, line);) {
    if (!line.starts_with(field)) continue;
    const std::size_t colon = line.find_first_not_of(" \t", field.size());
    if (colon == std::string::npos || line[colon] != ':') continue;
    return line.erase(0, line.find_first_not_of(" \t", colon + 1));
  }
  return {};
}

std::string file_system_of(const std::filesystem::path& path) {
  struct stat status = {};
  if (stat(path.c_str(), &status) != 0) return "unknown";
  const std::string device = fmt::format(" {}:{} ", major(status.st_dev), minor(status.st_dev));
  std::ifstream mounts("/proc/self/mountinfo");
  for (std::string line; std::getline(mounts, line);) {
    const std::size_t separator = line.find(" - ");
    if (line.find(device) == std::string::npos || separator == std::string::npos) continue;
    std::string type;
    std::istringstream(line.substr(separator + 3)) >> type;
    return type;
  }
  return "unknown";
}

Facts describe_machine(const std::filesystem::path& data_directory) {
  utsname system{};
  uname(&system);
  const auto memory_bytes = static_cast<std::uint64_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  return {
      {"cpu", read_field("/proc/cpuinfo", "model name")},
      {"cores", std::uint64_t{std::thread::hardware_concurrency()}},
      {"memory_mib", memory_bytes >> 20},
      {"kernel", fmt::format("{} {} {}", system.sysname, system.release, system.machine)},
      {"huge_pages", first_line("/sys/kernel/mm/transparent_hugepage/enabled")},
      {"file_system", file_system_of(data_directory)},
      {"build", PERDURE_BENCH_BUILD},
  };
}

}  // namespace perdure::bench
