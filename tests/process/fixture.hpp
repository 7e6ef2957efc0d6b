#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <perdure/detail/function_ref.hpp>

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "support/process.hpp"
#include "support/temp_dir.hpp"

namespace perdure::testing {

using Words = std::vector<std::string>;

Words operator+(Words left, const Words& right);

/// Whether this is how the command ends for a SIGKILL, to itself or to its program.
bool is_end_of_killed_program(const ProcessResult& result);

/// A line of `--report`.
struct Reported {
  std::uint64_t number = 0;
  std::uint64_t log_bytes = 0;
  std::uint64_t stack_bytes = 0;
  std::uint64_t stack_page_bytes = 0;
};

/// Runs the command as an ordinary user, in a folder that has `perdure`, `scenarios` and `coroutine`.
/// programs/gates.h explains the gates. A wait throws if the supervisor ends first, or after a minute.
class ProcessTest : public ::testing::Test {
 protected:
  void SetUp() override;

  /// Forgets the checkpoints, the report and the gates.
  void start_afresh();
  [[nodiscard]] std::string read_file(const std::filesystem::path& name) const;
  void write_file(const std::filesystem::path& name, std::string_view content) const;
  /// The file that the scenarios of random memory map.
  void write_backing_file() const;

  [[nodiscard]] ProcessResult run_as_user(const Words& command) const;
  /// `wrapper` is a command that goes before `perdure`.
  void start(const Words& program, const Words& wrapper = {});
  void resume(const Words& flags = {}, const Words& wrapper = {});
  /// Leaves its input open until it has gone.
  ProcessResult await_end();
  ProcessResult end_with(int signal_number);
  /// 0 if there is none.
  [[nodiscard]] pid_t program_id() const;

  void await(std::string_view what, detail::FunctionRef<bool()> holds) const;
  [[nodiscard]] std::vector<Reported> report() const;
  /// Until one is durable that began after this call.
  void await_checkpoint() const;
  void await_gate(int number) const;
  void open_gate(int number) const;
  /// Starts the program, and kills it after a checkpoint at its first gate.
  void leave_at_first_gate(const Words& program);
  /// Does what each gate asks for, and expects the program to pass its own checks.
  void see_through(const Words& resume_flags = {});

  TempDir home_{quick_place()};
  TempDir memory_{"/dev/shm"};
  std::filesystem::path checkpoints_ = memory_ / "run";
  std::string interval_ = "5ms";
  std::string options_ = "tracker=auto";
  /// The command that changes to the user. Empty to stay who we are.
  Words as_user_;
  std::optional<Process> supervisor_;

 private:
  static std::filesystem::path quick_place();
  void supervise(const Words& wrapper, const Words& before, const Words& after);
};

}  // namespace perdure::testing
