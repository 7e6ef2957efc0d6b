#pragma once

#include <sys/types.h>

#include <filesystem>
#include <string>
#include <vector>

namespace perdure::bench {

/// Another program, running. The kernel kills it if the thread that started it dies first.
class Program {
 public:
  /// `arguments[0]` is looked up in PATH if it has no slash. All output goes to the file `log`, as does the
  /// reason if it cannot be run.
  Program(std::vector<std::string> arguments, const std::filesystem::path& log);
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;
  /// Kills it and its children with SIGKILL, and waits until it is gone.
  ~Program();

  [[nodiscard]] pid_t id() const { return id_; }
  /// May be asked from any process.
  [[nodiscard]] bool has_ended() const;

 private:
  pid_t id_ = -1;
};

}  // namespace perdure::bench
