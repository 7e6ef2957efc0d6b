#include "process/capture/threads.hpp"

#include <elf.h>
#include <linux/rseq.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "base/error.hpp"
#include "process/control/interrupted.hpp"

namespace perdure::process {
namespace {

constexpr std::uint64_t code_segment_64 = 0x33;
constexpr std::uint64_t tile_data_set = std::uint64_t{1} << 18;
constexpr std::uint64_t get_register_permission = 0x1022;

/// The kernel would do this when the thread goes on, but not once it has been elsewhere for our calls.
void abort_restartable_sequence(Thread& thread, const RemoteMemory& memory) {
  if (thread.rseq.start == 0) return;
  const auto address = memory.value_at<std::uint64_t>(thread.rseq.start + offsetof(rseq, rseq_cs));
  if (address == 0) return;
  const auto sequence = memory.value_at<rseq_cs>(address);
  if (thread.registers.rip - sequence.start_ip < sequence.post_commit_offset)
    thread.registers.rip = sequence.abort_ip;
}

std::vector<PendingSignal> pending_signals_of(Tracee& tracee, pid_t thread, bool are_shared) {
  std::vector<PendingSignal> pending;
  __ptrace_peeksiginfo_args which = {0, are_shared ? std::uint32_t{PTRACE_PEEKSIGINFO_SHARED} : 0U, 1};
  for (PendingSignal signal{};
       tracee.request(PTRACE_PEEKSIGINFO, thread, reinterpret_cast<std::uintptr_t>(&which), &signal) == 1;
       ++which.off) {
    // These were meant for this life of the process.
    if (signal[0] != SIGTERM && signal[0] != SIGSTOP) pending.push_back(signal);
  }
  return pending;
}

void ask_for_actions(Puppet& puppet, std::string_view status, ProcessState& state) {
  const std::uint64_t caught = parse_number(field_of(status, "SigCgt:"), 16);
  const std::uint64_t ignored = parse_number(field_of(status, "SigIgn:"), 16);
  for (std::uint64_t number = 1; number <= signal_count; ++number) {
    SignalAction& action = state.actions.at(number - 1);
    if ((ignored >> (number - 1) & 1U) != 0) action.handler = reinterpret_cast<std::uintptr_t>(SIG_IGN);
    if ((caught >> (number - 1) & 1U) == 0 && number != SIGCHLD) continue;
    puppet.call("tell a signal's action", SYS_rt_sigaction,
                {number, 0, puppet.scratch(), sizeof action.mask});
    action = puppet.result<SignalAction>();
  }
}

/// A timer that runs out meanwhile is saved as its signal, and not as both or neither.
void ask_for_timers(Tracee& tracee, Puppet& puppet, ProcessState& state) {
  const auto ask = [&](std::uint64_t timer) {
    puppet.call("tell its timers", SYS_getitimer, {timer, puppet.scratch()});
    return state.timers.at(timer) = puppet.result<IntervalTimer>();
  };
  ask(ITIMER_VIRTUAL);
  ask(ITIMER_PROF);
  for (bool was_running = is_running(ask(ITIMER_REAL));; was_running = false) {
    state.pending_signals = pending_signals_of(tracee, tracee.id(), true);
    if (!was_running || is_running(ask(ITIMER_REAL))) return;
  }
}

void ask_process(Puppet& puppet, std::string_view status, ProcessState& state, Obstacles& obstacles) {
  ask_for_actions(puppet, status, state);
  state.bounds[brk_bound] = puppet.call("tell its brk", SYS_brk, {0});
  if ((state.host.register_sets & tile_data_set) == 0) return;
  puppet.call("tell its registers", SYS_arch_prctl, {get_register_permission, puppet.scratch()});
  if ((puppet.result<std::uint64_t>() & tile_data_set) != 0) obstacles.add("the use of AMX");
}

}  // namespace

Thread ThreadSurvey::read_thread(Tracee& tracee, const RemoteMemory& memory, pid_t id,
                                 std::size_t register_bytes) {
  Known& known = known_[id];
  const std::string directory = proc_path(tracee.id(), format_text("task/{}/", id));
  if (known.own_id == 0) known.own_id = own_id_of(directory + "status");
  Thread thread = {known.own_id, tracee.registers(id)};
  thread.name = read_text(directory + "comm");
  thread.name.pop_back();
  tracee.request(PTRACE_GETSIGMASK, id, sizeof thread.blocked_signals, &thread.blocked_signals);
  thread.pending_signals = pending_signals_of(tracee, id, false);

  thread.extended_registers.resize(register_bytes);
  iovec place = {thread.extended_registers.data(), register_bytes};
  tracee.request(PTRACE_GETREGSET, id, NT_X86_XSTATE, &place);
  thread.extended_registers.resize(align_up(thread.extended_registers.find_last_not_of('\0') + 1, kib));

  std::uint64_t list_bytes = 0;
  ::syscall(SYS_get_robust_list, id, &thread.robust_list.start, &list_bytes);
  thread.robust_list.end = thread.robust_list.start + list_bytes;
  __ptrace_rseq_configuration sequences{};
  tracee.request(PTRACE_GET_RSEQ_CONFIGURATION, id, sizeof sequences, &sequences);
  thread.rseq = {sequences.rseq_abi_pointer, sequences.rseq_abi_pointer + sequences.rseq_abi_size};
  thread.rseq_signature = sequences.signature;
  abort_restartable_sequence(thread, memory);
  return thread;
}

// A sleep goes on from a note in the kernel, which a new process lacks. There it begins again.
void ThreadSurvey::make_restartable(pid_t id, user_regs_struct& registers, const RemoteMemory& memory,
                                    Obstacles& obstacles) {
  constexpr std::uint8_t move_to_eax = 0xb8;
  user_regs_struct& last = known_[id].call;
  // It is about to make the call that goes on from that note, or is in it.
  const bool is_before = registers.rax == SYS_restart_syscall &&
                         registers.rip + call_instruction_bytes == last.rip && registers.rsp == last.rsp;
  if (is_before) registers.rax = last.orig_rax;
  if (!has_result(registers, restart_from_kernels_note)) return;
  registers.rax = static_cast<std::uint64_t>(restart_unless_handled);
  if (registers.orig_rax != SYS_restart_syscall) {
    last = registers;
  } else if (memory.value_at<std::uint8_t>(registers.rip - call_instruction_bytes - 5) == move_to_eax) {
    registers.orig_rax = memory.value_at<std::uint32_t>(registers.rip - call_instruction_bytes - 4);
  } else if (registers.rip == last.rip && registers.rsp == last.rsp) {
    registers.orig_rax = last.orig_rax;
  } else {
    obstacles.add("a wait that began before it was last stopped");
  }
}

void ThreadSurvey::describe(Tracee& tracee, const RemoteMemory& memory, Puppet& puppet,
                            std::string_view status, ProcessState& state, Obstacles& obstacles,
                            detail::FunctionRef<void()> more) {
  const std::vector<pid_t> ids = tracee.threads();
  std::erase_if(known_, [&](const auto& known) { return std::ranges::count(ids, known.first) == 0; });
  for (const pid_t id : ids) {
    state.threads.push_back(read_thread(tracee, memory, id, state.host.register_bytes));
    if (state.threads.back().registers.cs != code_segment_64) return obstacles.add("32-bit code");
  }
  const auto leave = [&] {
    puppet.unmap_scratch();
    for (std::size_t place = 0; place < ids.size(); ++place) {
      puppet.leave(ids[place], state.threads[place].registers, state.threads[place].blocked_signals);
    }
  };
  try {
    puppet.map_scratch();
    ask_for_timers(tracee, puppet, state);
    ask_process(puppet, status, state, obstacles);
    for (std::size_t place = 0; place < ids.size(); ++place) {
      Thread& thread = state.threads[place];
      puppet.call(ids[place], "tell its signal stack", SYS_sigaltstack, {0, puppet.scratch()});
      thread.signal_stack = puppet.result<SignalStack>();
      puppet.call(ids[place], "tell where its end is announced", SYS_prctl,
                  {PR_GET_TID_ADDRESS, puppet.scratch()});
      thread.id_address = puppet.result<std::uint64_t>();
    }
    more();
  } catch (const Error&) {
    leave();
    throw;
  }
  leave();
  for (std::size_t place = 0; place < ids.size(); ++place) {
    make_restartable(ids[place], state.threads[place].registers, memory, obstacles);
  }
}

}  // namespace perdure::process
