#pragma once

#include <chrono>
#include <csignal>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace perdure::crashtest {

struct ShellCommand {
  std::string text;
  /// Without one, the command reads our standard input, unless that is a terminal.
  std::optional<std::filesystem::path> input{};
  /// Both are appended to, and may be the same file.
  std::filesystem::path output{};
  std::filesystem::path errors{};
  /// Added to our own environment.
  std::map<std::string, std::string> environment{};
  std::optional<std::chrono::seconds> timeout{};
};

struct Ending {
  enum class Kind { exited, signalled, timed_out };

  Kind kind = Kind::exited;
  /// The exit status, the signal's number, or the seconds allowed.
  long number = 0;

  [[nodiscard]] bool is_success() const { return kind == Kind::exited && number == 0; }
  /// Whether the shell says that it could not find or start the program.
  [[nodiscard]] bool never_started() const {
    return kind == Kind::exited && (number == 126 || number == 127);
  }
  /// "exited with status 3".
  [[nodiscard]] std::string describe() const;
};

/// Runs commands with `/bin/sh`. For a process with one thread.
///
/// While it exists, SIGINT, SIGQUIT, SIGTERM and SIGHUP do not end this process. They make `run` throw, so
/// that the caller can put the user's heaps back.
class Shell {
 public:
  Shell();
  Shell(const Shell&) = delete;
  Shell& operator=(const Shell&) = delete;
  ~Shell();

  /// Returns when the command has ended, and has killed what is left of its process group.
  [[nodiscard]] Ending run(const ShellCommand& command) const;

 private:
  [[nodiscard]] pid_t spawn(const ShellCommand& command) const;
  [[nodiscard]] Ending wait_for(pid_t child, std::optional<std::chrono::seconds> timeout) const;

  sigset_t awaited_{};
  sigset_t former_mask_{};
};

/// `word` as a shell must be given it.
std::string shell_quote(std::string_view word);

}  // namespace perdure::crashtest
