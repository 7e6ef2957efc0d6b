#include "process/control/tracee.hpp"

#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <utility>

#include "base/error.hpp"
#include "process/control/interrupted.hpp"
#include "process/control/procfs.hpp"

namespace perdure::process {
namespace {

constexpr int system_call_stop = SIGTRAP | 0x80;

/// A thread that has been killed refuses all requests, and its end is reported in due course.
long trace(int kind, pid_t thread, std::uintptr_t address = 0, std::uintptr_t data = 0) {
  return ::syscall(SYS_ptrace, kind, thread, address, data);
}

int event_of(int status) { return status >> 16; }

pid_t event_message(pid_t thread) {
  unsigned long message = 0;
  trace(PTRACE_GETEVENTMSG, thread, 0, reinterpret_cast<std::uintptr_t>(&message));
  return static_cast<pid_t>(message);
}

bool get_registers(pid_t thread, user_regs_struct& registers) {
  return trace(PTRACE_GETREGS, thread, 0, reinterpret_cast<std::uintptr_t>(&registers)) == 0;
}

void set_registers(pid_t thread, const user_regs_struct& registers) {
  trace(PTRACE_SETREGS, thread, 0, reinterpret_cast<std::uintptr_t>(&registers));
}

void hide_interruption(pid_t thread) {
  user_regs_struct registers{};
  if (!get_registers(thread, registers) || !is_needless_failure(registers)) return;
  registers.rax = static_cast<std::uint64_t>(restart_unless_handled);
  set_registers(thread, registers);
}

}  // namespace

Tracee::Tracee(pid_t process) : id_(process), threads_{{process, {}}} {
  constexpr std::uintptr_t options = PTRACE_O_EXITKILL | PTRACE_O_TRACECLONE | PTRACE_O_TRACEEXEC |
                                     PTRACE_O_TRACEEXIT | PTRACE_O_TRACESYSGOOD;
  if (trace(PTRACE_SEIZE, process, 0, options) == 0) return;
  const int error_number = errno;
  // One that has been killed already cannot be traced either.
  if (take_event(WNOHANG) && end_status_) return;
  kill();
  fail(ErrorCode::unsupported,
       "cannot trace the program: {}. Checkpoints need ptrace to be allowed on one's own children",
       describe_errno(error_number));
}

bool Tracee::await_exec() {
  pauses_at_exec_ = true;
  while (pauses_at_exec_ && !end_status_) take_event(0);
  return pause();
}

void Tracee::take_events() {
  while (!end_status_ && take_event(WNOHANG)) continue;
}

bool Tracee::pause() {
  is_pausing_ = true;
  for (const auto& [thread, control] : threads_) {
    if (!control.is_paused) trace(PTRACE_INTERRUPT, thread);
  }
  const auto is_paused = [](const auto& thread) { return thread.second.is_paused; };
  while (!end_status_ && has_main_thread_) {
    if (std::ranges::all_of(threads_, is_paused)) return true;
    take_event(0);
  }
  release();
  return false;
}

void Tracee::release() {
  is_pausing_ = false;
  for (auto& [thread, control] : threads_) {
    if (std::exchange(control.is_paused, false)) go_on(thread, control);
  }
  if (std::exchange(owes_stop_, false) && !end_status_) ::kill(id_, SIGSTOP);
}

void Tracee::kill() noexcept {
  if (!end_status_) ::kill(id_, SIGKILL);
  while (!end_status_) {
    int status = 0;
    const pid_t thread = ::waitpid(-1, &status, __WALL);
    if (thread < 0 && errno != EINTR) end_status_ = SIGKILL;
    if (thread > 0 && WIFSTOPPED(status)) trace(PTRACE_CONT, thread);
    if (thread == id_ && !WIFSTOPPED(status)) end_status_ = status;
  }
}

bool Tracee::is_stopped() const {
  return std::ranges::any_of(threads_, [](const auto& thread) { return thread.second.is_stopped; });
}

std::vector<pid_t> Tracee::threads() const {
  std::vector<pid_t> ids = {id_};
  for (const auto& [thread, control] : threads_) {
    if (thread != id_) ids.push_back(thread);
  }
  return ids;
}

bool Tracee::take_event(int options) {
  int status = 0;
  const pid_t thread = ::waitpid(-1, &status, __WALL | options);
  if (thread < 0 && errno != EINTR) fail_system(errno, "the program", "wait for it");
  if (thread > 0) handle(thread, status);
  return thread != 0;
}

void Tracee::note_end(pid_t thread, int status) {
  threads_.erase(thread);
  if (thread == id_) end_status_ = status;
}

bool Tracee::adopt(pid_t thread) {
  if (threads_.contains(thread)) return true;
  if (::access(proc_path(id_, format_text("task/{}", thread)).c_str(), F_OK) != 0) return false;
  threads_[thread] = {};
  return true;
}

void Tracee::handle(pid_t thread, int status) {
  if (!WIFSTOPPED(status)) return note_end(thread, status);
  // `clone` can also start a process, and that is traced from its start like a thread.
  if (!adopt(thread)) return static_cast<void>(trace(PTRACE_DETACH, thread));
  ThreadControl& control = threads_[thread];
  control.is_paused = false;
  if (control.short_write && follow_write(thread, control, status)) return;
  switch (event_of(status)) {
    case PTRACE_EVENT_STOP:
      control.is_stopped = WSTOPSIG(status) != SIGTRAP;
      control.is_paused = is_pausing_;
      if (is_pausing_) hide_interruption(thread);
      if (!is_pausing_) trace(control.is_stopped ? PTRACE_LISTEN : PTRACE_CONT, thread);
      return;
    case PTRACE_EVENT_CLONE:
      adopt(event_message(thread));
      break;
    case PTRACE_EVENT_EXEC:
      threads_ = {{id_, {}}};
      has_main_thread_ = true;
      outlives_main_thread_ = false;
      ++exec_count_;
      if (std::exchange(pauses_at_exec_, false)) is_pausing_ = true;
      break;
    case PTRACE_EVENT_EXIT:
      // Its end is not reported while other threads live.
      if (user_regs_struct last{}; thread == id_) {
        has_main_thread_ = false;
        outlives_main_thread_ =
            threads_.size() > 1 && get_registers(thread, last) && last.orig_rax == SYS_exit;
      }
      break;
    default: {
      siginfo_t signal{};
      trace(PTRACE_GETSIGINFO, thread, 0, reinterpret_cast<std::uintptr_t>(&signal));
      return proceed(thread, !filter_ || filter_(WSTOPSIG(status), signal.si_pid) ? WSTOPSIG(status) : 0);
    }
  }
  proceed(thread, 0);
}

void Tracee::go_on(pid_t thread, ThreadControl& control) {
  user_regs_struct found{};
  if (!control.is_stopped && get_registers(thread, found) && is_short_write(found)) {
    control.short_write = found;
    control.is_in_call = false;
    set_registers(thread, rest_of_write(found));
    trace(PTRACE_SYSCALL, thread);
  } else {
    trace(control.is_stopped ? PTRACE_LISTEN : PTRACE_CONT, thread);
  }
}

bool Tracee::follow_write(pid_t thread, ThreadControl& control, int status) const {
  const bool is_call_stop = WSTOPSIG(status) == system_call_stop;
  if (is_call_stop && !std::exchange(control.is_in_call, true)) {
    if (is_pausing_) trace(PTRACE_INTERRUPT, thread);
    trace(PTRACE_SYSCALL, thread);
    return true;
  }
  // However the rest has ended, or if something has come before it, the program sees one call.
  user_regs_struct whole = std::exchange(control.short_write, std::nullopt).value_or(user_regs_struct{});
  if (user_regs_struct rest{}; is_call_stop && get_registers(thread, rest) && static_cast<long>(rest.rax) > 0)
    whole.rax += rest.rax;
  set_registers(thread, whole);
  if (is_call_stop) proceed(thread, 0);
  return is_call_stop;
}

void Tracee::proceed(pid_t thread, int signal_number) const {
  // Any stop uses up a request to pause.
  if (is_pausing_) trace(PTRACE_INTERRUPT, thread);
  trace(PTRACE_CONT, thread, 0, static_cast<std::uintptr_t>(signal_number));
}

long Tracee::request(int kind, pid_t thread, std::uintptr_t address, void* data) const {
  const long result = trace(kind, thread, address, reinterpret_cast<std::uintptr_t>(data));
  if (result < 0 && errno == ESRCH) throw ProcessGone();
  if (result < 0)
    fail_system(errno, format_text("thread {} of process {}", thread, id_),
                format_text("do ptrace request {:#x}", kind));
  return result;
}

user_regs_struct Tracee::registers(pid_t thread) const {
  user_regs_struct found{};
  request(PTRACE_GETREGS, thread, 0, &found);
  return found;
}

int Tracee::await_stop(pid_t thread) {
  int status = 0;
  // For any thread, since the main one's end is not reported until the others' have been.
  for (pid_t found = 0; found != thread;) {
    found = ::waitpid(-1, &status, __WALL);
    if (found < 0 && errno == EINTR) continue;
    if (found < 0 || !WIFSTOPPED(status) || event_of(status) == PTRACE_EVENT_EXIT) {
      if (found > 0) handle(found, status);
      throw ProcessGone();
    }
    // Only one that has just been started can stop unasked.
    if (found != thread) threads_[found].is_paused = true;
  }
  if (event_of(status) == PTRACE_EVENT_CLONE) new_thread_ = event_message(thread);
  if (event_of(status) == 0 && WSTOPSIG(status) == SIGSTOP) owes_stop_ = true;
  // All others are blocked, so this is a fault.
  if (event_of(status) == 0 && WSTOPSIG(status) != SIGSTOP && WSTOPSIG(status) != system_call_stop) {
    fail(ErrorCode::unsupported, "a system call for the checkpoint raised signal {} in the program",
         WSTOPSIG(status));
  }
  return status;
}

long Tracee::run_system_call(pid_t thread, user_regs_struct registers) {
  // Or the kernel would restart the call that the pause has interrupted.
  registers.orig_rax = UINT64_MAX;
  request(PTRACE_SETREGS, thread, 0, &registers);
  // It stops as the call begins, and as it ends.
  for (int stops = 0; stops < 2;) {
    request(PTRACE_SYSCALL, thread, 0, nullptr);
    if (WSTOPSIG(await_stop(thread)) == system_call_stop) ++stops;
  }
  return static_cast<long>(this->registers(thread).rax);
}

void Tracee::park(pid_t thread, user_regs_struct registers) {
  request(PTRACE_SETREGS, thread, 0, &registers);
  int status = 0;
  while (event_of(status) != PTRACE_EVENT_STOP) {
    request(PTRACE_INTERRUPT, thread, 0, nullptr);
    request(PTRACE_CONT, thread, 0, nullptr);
    status = await_stop(thread);
  }
  threads_[thread].is_stopped = WSTOPSIG(status) != SIGTRAP;
}

pid_t Tracee::await_new_thread() {
  const pid_t thread = std::exchange(new_thread_, 0);
  if (!threads_.contains(thread)) await_stop(thread);
  threads_[thread].is_paused = true;
  return thread;
}

}  // namespace perdure::process
