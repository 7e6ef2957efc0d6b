#pragma once

#include <perdure/detail/function_ref.hpp>

#include <sys/types.h>

#include <atomic>
#include <csignal>
#include <cstdint>

namespace perdure::testing {

inline constexpr int killed_status = 128 + SIGKILL;

/// A forked process that runs `body`. It exits with 1 if `body` throws or fails an assertion, else with 0.
/// It is killed if it outlives this object.
///
/// Under ThreadSanitizer it may start threads only if its parent had none.
class Child {
 public:
  explicit Child(detail::FunctionRef<void()> body);
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child();

  [[nodiscard]] pid_t id() const { return id_; }

  /// Both return the exit status, or 128 plus the number of the signal that ended the process.
  int wait();
  int kill();

 private:
  pid_t id_;
};

/// For a child: ends it by SIGKILL, unless it has a failed assertion to report.
[[noreturn]] void die();

/// For a child: keeps it alive until it is killed.
[[noreturn]] void wait_to_be_killed();

/// A number that a process shares with the children that it forks later.
class SharedNumber {
 public:
  SharedNumber();
  SharedNumber(const SharedNumber&) = delete;
  SharedNumber& operator=(const SharedNumber&) = delete;
  ~SharedNumber();

  [[nodiscard]] std::uint64_t get() const { return number_->load(); }
  void set(std::uint64_t value) { number_->store(value); }
  [[nodiscard]] bool reaches(std::uint64_t value) const;

 private:
  std::atomic<std::uint64_t>* number_;
};

}  // namespace perdure::testing
