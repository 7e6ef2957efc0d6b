#include "process/control/survivors.hpp"

#include <sys/resource.h>

#include "base/error.hpp"
#include "base/threads.hpp"
#include "process/control/procfs.hpp"

namespace perdure::process {
namespace {

rlim_t mark_of(const Uuid& run) { return run.seed(0, 0) >> 2U | std::uint64_t{1} << 62U; }

bool is_survivor(pid_t process, const Uuid& run) {
  constexpr std::size_t threads_field = 20;
  constexpr std::size_t memory_field = 23;
  rlimit limit{};
  if (::prlimit(process, RLIMIT_LOCKS, nullptr, &limit) != 0 || limit.rlim_cur != mark_of(run)) return false;
  try {
    const std::vector<std::uint64_t> stat = read_stat(process);
    return stat[threads_field] > 1 || stat[memory_field] != 0;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace

void mark_as_of_run(pid_t process, const Uuid& run) {
  const rlimit limit = {mark_of(run), RLIM_INFINITY};
  ::prlimit(process, RLIMIT_LOCKS, &limit, nullptr);
}

void await_survivors(const Uuid& run, const std::string& directory) {
  const Clock::time_point deadline = Clock::now() + std::chrono::seconds(10);
  // One may start another before it ends.
  for (bool is_clear = false; !std::exchange(is_clear, true);) {
    for (const int process : list_numbers("/proc")) {
      while (process != 0 && is_survivor(process, run)) {
        if (Clock::now() > deadline) {
          fail(ErrorCode::locked,
               "process {}, which the program in {} has started, still runs. End it, or wait for it", process,
               directory);
        }
        is_clear = false;
        std::this_thread::sleep_for(std::chrono::milliseconds(2));
      }
    }
  }
}

}  // namespace perdure::process
