#include "process/host.hpp"

#include <cpuid.h>
#include <unistd.h>

#include <algorithm>
#include <ctime>

#include "base/checksum.hpp"
#include "base/error.hpp"
#include "process/control/procfs.hpp"

namespace perdure::process {
namespace {

/// The starts of the names of features that give a program instructions. Libraries choose their code by these
/// when they start, so all count as in use.
constexpr std::array<std::string_view, 33> instruction_sets = {
    "abm",  "adx",    "aes",      "amx",     "avx",     "bmi",    "clflush", "clwb",      "cx16",
    "f16c", "fma",    "fsgsbase", "gfni",    "lahf_lm", "movbe",  "movdir",  "ospke",     "pclmul",
    "pni",  "popcnt", "rdpid",    "rdrand",  "rdseed",  "rdtscp", "rtm",     "serialize", "sha",
    "sse",  "ssse3",  "vaes",     "vpclmul", "waitpkg", "xsave"};

}  // namespace

Host describe_host() {
  Host host;
  const std::string processors = read_text("/proc/cpuinfo");
  for (const std::string_view flag : split_words(field_of(processors, "flags"))) {
    const auto is_its_set = [&](std::string_view set) { return flag.starts_with(set); };
    // XSAVES is for the kernel alone.
    if (flag != "xsaves" && std::ranges::any_of(instruction_sets, is_its_set))
      host.features.emplace_back(flag);
  }
  if (std::ranges::count(host.features, "xsave") == 0)
    fail(ErrorCode::unsupported, "checkpoints need a processor with XSAVE");
  unsigned low = 0;
  unsigned high = 0;
  unsigned size_bytes = 0;
  unsigned ignored = 0;
  __asm__("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
  host.register_sets = std::uint64_t{high} << 32U | low;
  __get_cpuid_count(0xd, 0, &low, &size_bytes, &ignored, &high);
  host.register_bytes = size_bytes;
  for (const Mapped& mapped : read_maps(::getpid())) {
    if (mapped.name != "[vdso]") continue;
    host.vdso_checksum =
        checksum({reinterpret_cast<const std::byte*>(mapped.range.start), mapped.range.size_bytes()});
  }
  return host;
}

void require_host(const Host& saved) {
  const Host here = describe_host();
  std::string lacking;
  for (const std::string& feature : saved.features) {
    if (std::ranges::count(here.features, feature) == 0) lacking.append(" ").append(feature);
  }
  if (!lacking.empty())
    fail(ErrorCode::unsupported, "this processor lacks what the program may be using:{}", lacking);
  // Even more would be wrong: the dynamic linker has set aside room for exactly those.
  if (here.register_sets != saved.register_sets || here.register_bytes != saved.register_bytes) {
    fail(ErrorCode::unsupported,
         "this processor has other sets of registers ({:#x} in {} bytes) than the program had ({:#x} in {})",
         here.register_sets, here.register_bytes, saved.register_sets, saved.register_bytes);
  }
  if (here.vdso_checksum != saved.vdso_checksum) {
    fail(ErrorCode::unsupported,
         "the kernel's vDSO has changed, and the program holds addresses in the old one. Resume it under the "
         "kernel that it ran on");
  }
}

std::array<std::int64_t, 2> read_clocks() {
  const auto read_ns = [](clockid_t clock) {
    timespec now{};
    ::clock_gettime(clock, &now);
    return now.tv_sec * 1'000'000'000 + now.tv_nsec;
  };
  return {read_ns(CLOCK_MONOTONIC), read_ns(CLOCK_BOOTTIME)};
}

}  // namespace perdure::process
