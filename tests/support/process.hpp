#pragma once

#include <sys/types.h>

#include <filesystem>
#include <iosfwd>
#include <string>
#include <string_view>
#include <vector>

#include "base/descriptor.hpp"

namespace perdure::testing {

struct ProcessOptions {
  /// Sent to standard input, which is a pipe.
  std::string input{};
  /// Where the program runs. Empty means here.
  std::filesystem::path directory{};
  /// `NAME=value` entries that add to, or replace, those of this process.
  std::vector<std::string> environment{};
};

struct ProcessResult {
  /// The exit status, or 128 plus the number of the signal that ended the program, as in a shell.
  int status = 0;
  std::string out;
  std::string err;

  bool operator==(const ProcessResult&) const = default;
};

std::ostream& operator<<(std::ostream& stream, const ProcessResult& result);

/// A running program. It is killed if it outlives this object.
class Process {
 public:
  /// `arguments[0]` is the program, looked up in PATH if it has no slash. Throws if it cannot start.
  explicit Process(const std::vector<std::string>& arguments, const ProcessOptions& options = {});
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  [[nodiscard]] pid_t id() const { return id_; }

  /// Sends more to standard input. What the program does not live to read is dropped.
  void send(std::string_view input);
  void send_signal(int number) const;

  /// What it has written to standard error so far.
  [[nodiscard]] std::string err() const;
  [[nodiscard]] bool has_exited() const;
  /// The first line of standard error that holds `text`. Throws if the program exits, or is silent for long.
  std::string wait_for_log(std::string_view text) const;

  /// Ends standard input and waits for the program to exit. Call it once.
  ProcessResult wait();

 private:
  pid_t id_ = -1;
  Descriptor input_;
  Descriptor out_;
  Descriptor err_;
};

/// Runs a program to its end: `run_process({"sort", "-r"}, {.input = "a\nb\n"})`.
ProcessResult run_process(const std::vector<std::string>& arguments, const ProcessOptions& options = {});

}  // namespace perdure::testing
