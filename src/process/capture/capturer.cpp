#include "process/capture/capturer.hpp"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "base/error.hpp"
#include "process/host.hpp"

namespace perdure::process {
namespace {

/// It rises whenever the process has waited for a child's end.
constexpr std::size_t children_faults_field = 11;

std::uint64_t filter_count(std::string_view status) {
  return parse_number(field_of(status, "Seccomp_filters:"));
}

void look_for_relatives(pid_t process, Obstacles& obstacles) {
  for (const int thread : list_numbers(proc_path(process, "task"))) {
    const std::string children = read_text(proc_path(process, format_text("task/{}/children", thread)));
    if (!children.empty()) return obstacles.add("a child process");
  }
}

void describe_process(pid_t process, std::string_view status, ProcessState& state, Obstacles& obstacles) {
  state.executable = read_link(proc_path(process, "exe"));
  state.directory = read_link(proc_path(process, "cwd"));
  if (is_deleted(state.directory))
    obstacles.add("a working directory that has been removed ({})", state.directory);
  if (read_link(proc_path(process, "root")) != "/") obstacles.add("another root directory");
  if (!read_text(proc_path(process, "timers")).empty()) obstacles.add("a POSIX timer");
  state.auxiliary_vector = read_text(proc_path(process, "auxv"));
  state.file_mask = static_cast<std::uint32_t>(parse_number(field_of(status, "Umask:"), 8));
  state.limits.resize(RLIMIT_NLIMITS);
  for (std::size_t kind = 0; kind < state.limits.size(); ++kind) {
    if (::syscall(SYS_prlimit64, process, kind, nullptr, &state.limits[kind]) != 0)
      fail_system(errno, "the program", "read its limits");
  }
  const std::vector<std::uint64_t> stat = read_stat(process);
  state.bounds = {stat[26], stat[27], stat[45], stat[46], stat[47], 0,
                  stat[28], stat[48], stat[49], stat[50], stat[51]};
}

/// A thread may have credentials and filters of its own, but the C library keeps them the same in all.
void compare_rights(std::string_view status, std::uint64_t own_filters, Obstacles& obstacles) {
  if (filter_count(status) != own_filters) obstacles.add("a seccomp filter");
  for (const std::string_view id : split_words(field_of(status, "Uid:"))) {
    if (parse_number(id) != ::geteuid()) return obstacles.add("another user's rights");
  }
}

}  // namespace

Capturer::Capturer(Tracee& tracee, Vault& vault, Settings settings)
    : tracee_(tracee),
      vault_(vault),
      settings_(std::move(settings)),
      host_(describe_host()),
      own_filters_(filter_count(read_text("/proc/self/status"))),
      changes_(vault) {
  settings_.run.process = {};
  // A kernel may take every call and still report nothing, which the choice finds out on memory of our own.
  settings_.tracker = track::choose_tracker(settings_.tracker).tracker->kind();
}

void Capturer::take_as_stored(const ProcessState& restored) {
  for (const Region& region : restored.regions) stored_.push_back(region.range);
  company_ = {0, restored.pipes.size()};
  for (const OpenFile& file : restored.files) {
    if (file.stamp.check == FileStamp::Check::start)
      outputs_.adopt(proc_path(tracee_.id(), format_text("fd/{}", file.number)), file.stamp.path);
  }
  outputs_.note_other_writes(tracee_.id(), restored.directory);
  ProcessState state;
  state.host = host_;
  Obstacles ignored;
  describe_threads(state, read_maps(tracee_.id()), ignored);
  watch_->take_as_stored(restored.regions, vault_.windows());
}

void Capturer::survey(ProcessState& state, std::vector<Mapped>& maps, Obstacles& obstacles, Outputs* outputs,
                      bool has_run) {
  maps = read_maps(tracee_.id());
  look_for_relatives(tracee_.id(), obstacles);
  layout_.describe(maps, state, obstacles);
  describe_descriptors({tracee_.id(), settings_.inherited_descriptors, used_pipes_, outputs, has_run}, state,
                       obstacles);
}

std::vector<std::string> Capturer::glance() {
  ProcessState state;
  std::vector<Mapped> maps;
  Obstacles obstacles;
  try {
    survey(state, maps, obstacles, nullptr, true);
  } catch (const Error&) {
    return {};  // Something went away while it was looked at.
  }
  return obstacles.found;
}

void Capturer::describe_threads(ProcessState& state, std::span<const Mapped> maps, Obstacles& obstacles) {
  const std::string status = read_text(proc_path(tracee_.id(), "status"));
  compare_rights(status, own_filters_, obstacles);
  describe_process(tracee_.id(), status, state, obstacles);
  if (exec_count_ != tracee_.exec_count()) {
    if (watch_) stored_ = watch_->stored();
    watch_.reset();
    memory_ = std::make_unique<RemoteMemory>(tracee_.id());
    threads_ = {};
    exec_count_ = tracee_.exec_count();
  }
  // A filter may punish our calls.
  if (!obstacles.found.empty()) return;
  Puppet puppet(tracee_, *memory_, find_system_call(*memory_, maps));
  threads_.describe(tracee_, *memory_, puppet, status, state, obstacles, [&] {
    if (!watch_) start_watching(puppet);
  });
}

void Capturer::start_watching(Puppet& puppet) {
  std::unique_ptr<track::PageTracker> tracker;
  if (settings_.tracker == Options::Tracker::userfaultfd) {
    // It belongs to the address space that asks for it, but works for whoever holds it.
    const std::uint64_t number =
        puppet.call("open a userfaultfd", SYS_userfaultfd, {track::userfaultfd_flags});
    const auto close = [&] { puppet.call("close a descriptor", SYS_close, {number}); };
    try {
      tracker = track::make_userfaultfd_tracker(borrow_descriptor(tracee_.id(), static_cast<int>(number)),
                                                tracee_.id());
    } catch (const Error&) {
      close();
      throw;
    }
    close();
  }
  watch_ = std::make_unique<MemoryWatch>(tracee_.id(), *memory_, std::move(tracker), stored_);
}

std::vector<std::string> Capturer::capture(Occasion occasion) {
  captured_ = {};
  captured_.host = host_;
  Obstacles obstacles;
  try {
    std::vector<Mapped> maps;
    survey(captured_, maps, obstacles, &outputs_, occasion != Occasion::start);
    const Company company = {read_stat(tracee_.id()).at(children_faults_field), captured_.pipes.size()};
    if (occasion == Occasion::stop && company != company_)
      obstacles.add("just lost a child, or the writer of its input");
    if (obstacles.found.empty()) describe_threads(captured_, maps, obstacles);
    if (obstacles.found.empty()) {
      company_ = company;
      note_reading();
      outputs_.note_other_writes(tracee_.id(), captured_.directory);
    }
  } catch (const Error& error) {
    obstacles.add("something that cannot be looked at ({})", error.what());
  }
  if (obstacles.found.empty()) {
    captured_.clocks_ns = read_clocks();
    for (std::size_t clock = 0; clock < captured_.clocks_ns.size(); ++clock) {
      captured_.clocks_ns.at(clock) += settings_.clock_shifts_ns.at(clock);
    }
    const bool keeps_whole = settings_.run.keeps_whole_stacks != 0 || layout_.may_nest_stacks();
    stack_page_bytes_ =
        watch_->find_changes(captured_.regions, find_stacks(captured_, *memory_, keeps_whole), changes_);
  }
  // A process that is killed meanwhile seems to have little left, and that must not become a checkpoint.
  static_cast<void>(tracee_.registers(tracee_.id()));
  return obstacles.found;
}

void Capturer::note_reading() {
  for (OpenFile& file : captured_.files) {
    const auto is_reading_it = [&](const Thread& thread) {
      return thread.registers.orig_rax == SYS_read && std::cmp_equal(thread.registers.rdi, file.number);
    };
    // What it waits for now is not the start, as far as anyone can tell.
    if (file.kind == OpenFile::Kind::inherited && file.stamp.path.starts_with("pipe:") &&
        std::ranges::any_of(captured_.threads, is_reading_it)) {
      used_pipes_.insert(file.stamp.path);
      file.is_midstream = 1;
    }
  }
}

Capturer::Stored Capturer::store() {
  changes_.store();
  outputs_.sync();
  Run run = settings_.run;
  run.process = std::move(captured_);
  return {vault_.commit(std::move(run)), stack_page_bytes_};
}

void Capturer::store_exit(int status) {
  outputs_.sync_all();
  Run run = settings_.run;
  run.exit_status = status;
  vault_.commit(std::move(run));
}

}  // namespace perdure::process
