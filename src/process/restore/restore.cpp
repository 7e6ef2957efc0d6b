#include "process/restore/restore.hpp"

#include <elf.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <linux/sched.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>

#include "process/restore/address_space.hpp"

namespace perdure::process {
namespace {

std::uint64_t put_text(Puppet& puppet, const std::string& text) {
  return puppet.put(bytes_of_text({text.c_str(), text.size() + 1}));
}

class Restorer {
 public:
  Restorer(Tracee& tracee, const ProcessState& state, bool keeps_ids)
      : tracee_(tracee),
        state_(state),
        keeps_ids_(keeps_ids),
        memory_(tracee.id()),
        maps_(read_maps(tracee.id())),
        puppet_(tracee, memory_, find_system_call(memory_, maps_)) {}

  void run(const Vault& vault) {
    restore_address_space(state_, vault, maps_, puppet_, memory_);
    restore_settings();
    std::vector<pid_t> ids = {tracee_.id()};
    for (const Thread& thread : std::span(state_.threads).subspan(1)) ids.push_back(start_thread(thread));
    own_id_ = puppet_.call("tell its id", SYS_getpid, {});
    for (std::size_t place = 0; place < ids.size(); ++place)
      restore_thread(ids[place], state_.threads[place]);
    for (const PendingSignal& signal : state_.pending_signals) {
      puppet_.call("queue a signal", SYS_rt_sigqueueinfo,
                   {own_id_, signal[0], puppet_.put(bytes_of(signal))});
    }
    for (std::uint64_t timer = 0; timer < state_.timers.size(); ++timer) {
      IntervalTimer value = state_.timers.at(timer);
      // A period goes on only when its last signal is taken, and a time of 0 would end it.
      if (!is_running(value)) std::copy_n(value.begin(), 2, value.begin() + 2);
      puppet_.call("set its timers", SYS_setitimer, {timer, puppet_.put(bytes_of(value))});
    }
    puppet_.unmap_scratch();
    restore_limits();
    for (std::size_t place = 0; place < ids.size(); ++place)
      restore_registers(ids[place], state_.threads[place]);
  }

 private:
  void restore_settings() {
    puppet_.call("enter " + state_.directory, SYS_chdir, {put_text(puppet_, state_.directory)});
    puppet_.call("set its umask", SYS_umask, {state_.file_mask});
    for (const OpenFile& file : state_.files) {
      if ((file.flags & O_CLOEXEC) == 0) continue;
      puppet_.call("mark a descriptor", SYS_fcntl,
                   {static_cast<std::uint64_t>(file.number), F_SETFD, FD_CLOEXEC});
    }
    // Of its parent's actions it has kept only those that ignore.
    const std::string status = read_text(proc_path(tracee_.id(), "status"));
    const std::uint64_t ignored = parse_number(field_of(status, "SigIgn:"), 16);
    for (std::uint64_t number = 1; number <= signal_count; ++number) {
      const SignalAction& action = state_.actions.at(number - 1);
      if (action == SignalAction() && (ignored >> (number - 1) & 1U) == 0) continue;
      puppet_.call("set a signal's action", SYS_rt_sigaction,
                   {number, puppet_.put(bytes_of(action)), 0, sizeof action.mask});
    }
  }

  /// As far as this user's own allow.
  void restore_limits() const {
    for (std::size_t kind = 0; kind < state_.limits.size(); ++kind) {
      Limit limit{};
      if (::syscall(SYS_prlimit64, tracee_.id(), kind, nullptr, &limit) != 0) continue;
      limit = {std::min(state_.limits[kind][0], limit[1]), std::min(state_.limits[kind][1], limit[1])};
      ::syscall(SYS_prlimit64, tracee_.id(), kind, &limit, nullptr);
    }
  }

  pid_t start_thread(const Thread& thread) {
    constexpr std::uint64_t flags =
        CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD | CLONE_SYSVSEM;
    if (keeps_ids_) {
      clone_args arguments{};
      arguments.flags = flags;
      arguments.set_tid = puppet_.put(bytes_of(thread.id), sizeof arguments);
      arguments.set_tid_size = 1;
      puppet_.call("start a thread with its old id", SYS_clone3,
                   {puppet_.put(bytes_of(arguments)), sizeof arguments});
    } else {
      puppet_.call("start a thread", SYS_clone, {flags});
    }
    return tracee_.await_new_thread();
  }

  void restore_thread(pid_t id, const Thread& thread) {
    const std::uint64_t own_id = puppet_.call(id, "be joined", SYS_set_tid_address, {thread.id_address});
    // The C library keeps a thread's id where its end is announced.
    if (thread.id_address != 0 && memory_.value_at<std::int32_t>(thread.id_address) == thread.id) {
      memory_.write(thread.id_address, bytes_of(static_cast<std::int32_t>(own_id)));
    }
    if (thread.robust_list.start != 0) {
      puppet_.call(id, "keep robust locks", SYS_set_robust_list,
                   {thread.robust_list.start, thread.robust_list.size_bytes()});
    }
    if (thread.rseq.start != 0) {
      puppet_.call(id, "register its rseq area", SYS_rseq,
                   {thread.rseq.start, thread.rseq.size_bytes(), 0, thread.rseq_signature});
    }
    SignalStack stack = thread.signal_stack;
    stack.flags &= ~static_cast<std::uint32_t>(SS_ONSTACK);
    puppet_.call(id, "set its signal stack", SYS_sigaltstack, {puppet_.put(bytes_of(stack))});
    puppet_.call(id, "take its name", SYS_prctl, {PR_SET_NAME, put_text(puppet_, thread.name)});
    for (const PendingSignal& signal : thread.pending_signals) {
      puppet_.call(id, "queue a signal", SYS_rt_tgsigqueueinfo,
                   {own_id_, own_id, signal[0], puppet_.put(bytes_of(signal))});
    }
    if (!keeps_ids_ || ::geteuid() == 0) return;
    // It had a capability only in order to choose those ids.
    const std::array<std::uint32_t, 8> none = {_LINUX_CAPABILITY_VERSION_3};
    puppet_.call(id, "drop its capabilities", SYS_capset,
                 {puppet_.put(bytes_of(none)), puppet_.scratch() + sizeof(__user_cap_header_struct)});
  }

  void restore_registers(pid_t id, const Thread& thread) {
    puppet_.leave(id, thread.registers, thread.blocked_signals);
    std::string extended = thread.extended_registers;
    extended.resize(state_.host.register_bytes);
    iovec place = {extended.data(), extended.size()};
    tracee_.request(PTRACE_SETREGSET, id, NT_X86_XSTATE, &place);
  }

  Tracee& tracee_;
  const ProcessState& state_;
  bool keeps_ids_;
  RemoteMemory memory_;
  std::vector<Mapped> maps_;
  Puppet puppet_;
  std::uint64_t own_id_ = 0;
};

}  // namespace

void restore_process(Tracee& tracee, const ProcessState& state, const Vault& vault, bool keeps_ids) {
  Restorer(tracee, state, keeps_ids).run(vault);
}

}  // namespace perdure::process
