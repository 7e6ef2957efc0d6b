#include "support/server.hpp"

#include <chrono>
#include <stdexcept>
#include <thread>

namespace perdure::testing {
namespace {

std::vector<std::string> serve_command(const std::string& program, const std::filesystem::path& heap,
                                       const std::vector<std::string>& flags) {
  std::vector<std::string> words = {program, "serve", heap.string(), "--port", "0"};
  words.insert(words.end(), flags.begin(), flags.end());
  return words;
}

}  // namespace

ServerProcess::ServerProcess(const std::string& program, const std::filesystem::path& heap,
                             const std::vector<std::string>& flags, const ProcessOptions& options)
    : process_(serve_command(program, heap, flags), options) {
  constexpr std::string_view loopback = "127.0.0.1:";
  const std::string line = wait_for_log("perdure: serving ");
  if (const std::size_t at = line.find(loopback); at != std::string::npos) {
    port_ = static_cast<std::uint16_t>(std::stoul(line.substr(at + loopback.size())));
  }
}

std::string ServerProcess::wait_for_log(std::string_view text) const {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes(1);
  while (true) {
    const bool is_over = process_.has_exited() || std::chrono::steady_clock::now() > deadline;
    const std::string log = process_.err();
    const std::size_t at = log.find(text);
    if (const std::size_t end = log.find('\n', at); end != std::string::npos) {
      const std::size_t start = log.rfind('\n', at) + 1;
      return log.substr(start, end - start);
    }
    if (is_over) throw std::runtime_error("the server did not log '" + std::string(text) + "':\n" + log);
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
}

ProcessResult ServerProcess::stop(int signal_number) {
  process_.send_signal(signal_number);
  return process_.wait();
}

}  // namespace perdure::testing
