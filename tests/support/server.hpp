#pragma once

#include <csignal>
#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "support/client.hpp"
#include "support/process.hpp"

namespace perdure::testing {

/// `perdure serve` on a free port of 127.0.0.1. It is killed if it outlives this object.
class ServerProcess {
 public:
  /// Returns once it listens. Throws, with its log, if it exits first.
  ServerProcess(const std::string& program, const std::filesystem::path& heap,
                const std::vector<std::string>& flags = {}, const ProcessOptions& options = {});

  /// 0 with `-s`.
  [[nodiscard]] std::uint16_t port() const { return port_; }
  [[nodiscard]] Client connect() const { return Client(port_); }
  Process& process() { return process_; }

  std::string wait_for_log(std::string_view text) const { return process_.wait_for_log(text); }

  ProcessResult stop(int signal_number = SIGTERM);

 private:
  Process process_;
  std::uint16_t port_ = 0;
};

}  // namespace perdure::testing
