#pragma once

#include <sys/types.h>
#include <sys/user.h>

#include <exception>
#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "base/bytes.hpp"

namespace perdure::process {

/// The process ended while something was being done to it.
struct ProcessGone : std::exception {};

/// A child process under ptrace, with all its threads. Between pauses it runs as if untraced, as long as
/// `take_events` is called at each SIGCHLD. Only the thread that made this may use it. Ids are as this
/// process sees them.
class Tracee {
 public:
  /// Says whether a signal that is about to be delivered should be.
  using SignalFilter = std::function<bool(int number, pid_t sender)>;

  /// Throws `Error` if ptrace is not allowed.
  explicit Tracee(pid_t process);
  Tracee(const Tracee&) = delete;
  Tracee& operator=(const Tracee&) = delete;
  ~Tracee() { kill(); }

  void filter_signals(SignalFilter filter) { filter_ = std::move(filter); }

  /// Pauses it before the first instruction of its next program. False if it has ended instead.
  bool await_exec();
  void take_events();
  /// Returns once all its threads are still. False if it has ended, or its main thread has.
  bool pause();
  void release();
  /// And waits for its end.
  void kill() noexcept;

  [[nodiscard]] pid_t id() const { return id_; }
  /// As `waitpid` gave it, once it has ended.
  [[nodiscard]] std::optional<int> end_status() const { return end_status_; }
  /// Whether its main thread has ended alone, and not with the process.
  [[nodiscard]] bool outlives_main_thread() const { return outlives_main_thread_; }
  /// By a signal such as SIGTSTP.
  [[nodiscard]] bool is_stopped() const;
  /// Rises whenever it starts another program.
  [[nodiscard]] unsigned exec_count() const { return exec_count_; }
  /// The main one first.
  [[nodiscard]] std::vector<pid_t> threads() const;

  // While it is paused.

  /// As `ptrace`, but throws.
  long request(int kind, pid_t thread, std::uintptr_t address, void* data) const;
  [[nodiscard]] user_regs_struct registers(pid_t thread) const;
  /// Has a thread make the system call that these registers describe, and returns the result.
  long run_system_call(pid_t thread, user_regs_struct registers);
  /// Leaves a thread that has made such calls with these registers, where the kernel will restart an
  /// interrupted call or deliver a signal as it sees fit.
  void park(pid_t thread, user_regs_struct registers);
  /// Waits for a thread that such a call has started, and returns its id.
  pid_t await_new_thread();

 private:
  struct ThreadControl {
    bool is_paused = false;
    bool is_stopped = false;
    /// How a write that a pause has cut short returned, while the thread writes the rest.
    std::optional<user_regs_struct> short_write{};
    bool is_in_call = false;
  };

  bool take_event(int options);
  void handle(pid_t thread, int status);
  void note_end(pid_t thread, int status);
  /// False if it is no thread, and has been let go.
  bool adopt(pid_t thread);
  static void go_on(pid_t thread, ThreadControl& control);
  /// False if the stop still has to be handled.
  bool follow_write(pid_t thread, ThreadControl& control, int status) const;
  void proceed(pid_t thread, int signal_number) const;
  int await_stop(pid_t thread);

  pid_t id_;
  SignalFilter filter_;
  std::map<pid_t, ThreadControl> threads_;
  bool is_pausing_ = false;
  bool pauses_at_exec_ = false;
  bool has_main_thread_ = true;
  bool outlives_main_thread_ = false;
  bool owes_stop_ = false;
  unsigned exec_count_ = 0;
  pid_t new_thread_ = 0;
  std::optional<int> end_status_;
};

}  // namespace perdure::process
