#include "process/runs.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>

#include "base/error.hpp"
#include "process/control/launch.hpp"
#include "process/control/procfs.hpp"
#include "process/host.hpp"
#include "process/restore/files.hpp"
#include "process/restore/restore.hpp"
#include "process/supervisor.hpp"

namespace perdure::process {
namespace {

using std::chrono::microseconds;

microseconds checked_interval(microseconds interval) {
  if (interval < std::chrono::milliseconds(1) || interval > std::chrono::hours(24)) {
    fail(ErrorCode::invalid_argument, "the interval must be from 1ms to 24h");
  }
  return interval;
}

Options storage_of(const RunOptions& options, bool may_create) {
  Options storage = options.storage;
  if (storage.readonly || storage.engine || storage.durability != Options::Durability::full) {
    fail(ErrorCode::invalid_argument,
         "bad option: checkpoints have no engine, durability or readonly to choose");
  }
  storage.create = may_create;
  // A supervisor that has just been killed takes a moment to go.
  storage.lock_wait = std::max<microseconds>(storage.lock_wait, std::chrono::seconds(2));
  return storage;
}

/// A killed supervisor's program dies too, but a little later, and meanwhile may still add to its outputs. So
/// the file `running` names it, by its id and the time of its start.
class ProgramNote {
 public:
  explicit ProgramNote(Medium& directory) : directory_(directory) {}

  void write(pid_t process) const {
    const std::array<std::uint64_t, 2> note = {static_cast<std::uint64_t>(process),
                                               read_stat(process).at(start_field)};
    directory_.open_or_create(name)->write(0, bytes_of(note));
  }

  void await_end() const {
    std::array<std::uint64_t, 2> note{};
    if (const std::unique_ptr<File> file = directory_.open(name, Access::read))
      file->read(0, mutable_bytes_of(note));
    const Clock::time_point deadline = Clock::now() + std::chrono::minutes(1);
    while (is_alive(static_cast<pid_t>(note[0]), note[1])) {
      if (Clock::now() > deadline)
        fail(ErrorCode::locked, "{} is in use: its program still runs, as process {}", directory_.path(),
             note[0]);
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
  }

 private:
  static constexpr std::string_view name = "running";
  static constexpr std::size_t start_field = 22;

  static bool is_alive(pid_t process, std::uint64_t start) {
    constexpr std::size_t threads_field = 20;
    constexpr std::size_t memory_field = 23;
    try {
      const std::vector<std::uint64_t> stat = read_stat(process);
      return stat[start_field] == start && (stat[threads_field] > 1 || stat[memory_field] != 0);
    } catch (const Error&) {
      return false;
    }
  }

  Medium& directory_;
};

/// It holds one for each of the program's outputs, and at a resume for all of its files.
void allow_many_descriptors() {
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &limit);
}

Ending conclude(Ending ending, Capturer& capturer, Vault& vault, const Observer& observer) {
  const bool has_exited = ending.kind == Ending::Kind::exited;
  try {
    if (has_exited) capturer.store_exit(ending.number);
    ending.is_saved = ending.is_saved || has_exited;
    if (ending.is_saved) vault.close(has_exited);
  } catch (const Error& error) {
    if (!ending.is_saved)
      observer.on_message(
          format_text("the program has finished, but that cannot be recorded: {}", error.what()));
  }
  return ending;
}

/// After a reboot the clocks start again, and a wait for a certain time would take as long as the machine was
/// up.
std::array<std::int64_t, 2> clock_shifts_for(const ProcessState& state) {
  std::array<std::int64_t, 2> shifts_ns = read_clocks();
  for (std::size_t clock = 0; clock < shifts_ns.size(); ++clock) {
    shifts_ns.at(clock) = std::max<std::int64_t>(state.clocks_ns.at(clock) - shifts_ns.at(clock), 0);
  }
  return shifts_ns;
}

void claim_namespaces() {
  try {
    prepare_for_namespaces();
  } catch (const Error& error) {
    fail(ErrorCode::unsupported,
         "{}. Without one the program cannot have its old process and thread ids. If it makes no use of "
         "them, resume it with --new-ids",
         error.what());
  }
}

}  // namespace

Ending run_program(const std::vector<std::string>& command, const RunOptions& options,
                   const Observer& observer) {
  const microseconds interval = checked_interval(options.interval.value_or(std::chrono::milliseconds(100)));
  const std::vector<int> inherited = list_inheritable_descriptors();
  Vault vault(options.directory, storage_of(options, true));
  if (const std::optional<Run>& found = vault.found()) {
    if (found->exit_status >= 0 && found->command == command)
      return {Ending::Kind::had_finished, found->exit_status, true};
    fail(ErrorCode::already_exists, "{} holds {} run of {}. {} name a new directory",
         options.directory.string(), found->exit_status >= 0 ? "a finished" : "an unfinished",
         found->command.at(0), found->exit_status >= 0 ? "For another," : "Go on with 'perdure resume', or");
  }
  const ProgramNote note(vault.directory());
  note.await_end();
  SignalRelay signals;
  Launch launch({command, signals.former_mask(), signals.ignored_children()});
  allow_many_descriptors();
  note.write(launch.tracee().id());
  const Run run = {command, static_cast<std::uint64_t>(interval.count()),
                   static_cast<std::uint8_t>(options.keeps_whole_stacks)};
  Capturer capturer(launch.tracee(), vault, {run, options.storage.tracker, inherited});
  return conclude(Supervisor(launch.tracee(), capturer, signals, observer, interval).run(false), capturer,
                  vault, observer);
}

Ending resume_program(const RunOptions& options, const Observer& observer) {
  const std::vector<int> inherited = list_inheritable_descriptors();
  Vault vault(options.directory, storage_of(options, false));
  const std::optional<Run>& found = vault.found();
  if (!found)
    fail(ErrorCode::not_found, "{} holds no checkpoint. Start the program again with 'perdure run'",
         options.directory.string());
  if (found->exit_status >= 0) return {Ending::Kind::had_finished, found->exit_status, true};
  Run run = *found;
  const ProcessState& state = found->process;
  const microseconds interval = checked_interval(options.interval.value_or(microseconds(run.interval_us)));
  run.interval_us = static_cast<std::uint64_t>(interval.count());
  const ProgramNote note(vault.directory());
  note.await_end();
  require_host(state.host);
  require_same_files(state, options.trusts_files);
  allow_many_descriptors();
  auto files = std::make_unique<ReopenedFiles>(state);

  SignalRelay signals;
  LaunchPlan plan = {.command = {state.executable}, .descriptors = files->descriptors()};
  // Until it is restored it must not act on any.
  ::sigfillset(&plan.blocked_signals);
  if (!options.takes_new_ids) {
    claim_namespaces();
    plan.id = state.threads.at(0).id;
    plan.clock_shifts_ns = clock_shifts_for(state);
  }
  Launch launch(plan);
  note.write(launch.tracee().id());
  Capturer capturer(launch.tracee(), vault, {run, options.storage.tracker, inherited, plan.clock_shifts_ns});
  try {
    restore_process(launch.tracee(), state, vault, !options.takes_new_ids);
    capturer.take_as_stored(state);
  } catch (const ProcessGone&) {
    fail(ErrorCode::io, "the program was killed while it was being restored");
  } catch (const Error& error) {
    fail(error.code(), "the program cannot be restored: {}", error.what());
  }
  files->cut_outputs_back();
  files.reset();
  return conclude(Supervisor(launch.tracee(), capturer, signals, observer, interval).run(true), capturer,
                  vault, observer);
}

}  // namespace perdure::process
