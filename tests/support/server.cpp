#include "support/server.hpp"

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

ProcessResult ServerProcess::stop(int signal_number) {
  process_.send_signal(signal_number);
  return process_.wait();
}

}  // namespace perdure::testing
