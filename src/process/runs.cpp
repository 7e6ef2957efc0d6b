#include "process/runs.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>

#include "base/error.hpp"
#include "process/control/launch.hpp"
#include "process/control/survivors.hpp"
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
  await_survivors(vault.identity(), options.directory.string());
  SignalRelay signals;
  Launch launch({command, signals.former_mask(), signals.ignored_children()});
  allow_many_descriptors();
  mark_as_of_run(launch.tracee().id(), vault.identity());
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
  await_survivors(vault.identity(), options.directory.string());
  require_host(state.host);
  require_same_files(state, options.trusts_files);
  for (const std::string& note : check_streams(state, options.trusts_files)) observer.on_message(note);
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
  mark_as_of_run(launch.tracee().id(), vault.identity());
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
