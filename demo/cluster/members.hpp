#pragma once

#include <sys/types.h>

#include <array>
#include <cstddef>
#include <filesystem>
#include <string>
#include <vector>

namespace demo {

/// Three `perdure cluster member` processes on loopback. They die with this object, and with this process.
class Members {
 public:
  static constexpr std::size_t count = 3;

  /// Starts them, with their heaps and logs in `directory`.
  explicit Members(std::filesystem::path directory);
  Members(const Members&) = delete;
  Members& operator=(const Members&) = delete;
  ~Members();

  [[nodiscard]] const std::vector<std::string>& addresses() const { return addresses_; }
  [[nodiscard]] const std::string& peers() const { return peers_; }

  void start(std::size_t index);
  /// With SIGKILL. Returns once it is dead.
  void kill(std::size_t index);
  /// Throws, with its log, if one has stopped by itself.
  void check();

  /// Runs `perdure cluster COMMAND` on them, with its output on ours. Returns whether it succeeded.
  [[nodiscard]] bool show(const std::string& command) const;

 private:
  [[nodiscard]] std::filesystem::path file_of(std::size_t index, const char* ending) const;

  std::filesystem::path directory_;
  std::vector<std::string> addresses_;
  std::string peers_;
  /// 0 for one that is not running.
  std::array<pid_t, count> processes_{};
};

}  // namespace demo
