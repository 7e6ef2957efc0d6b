#include "members.hpp"

#include <arpa/inet.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <fstream>
#include <sstream>
#include <stdexcept>
#include <utility>

#include "stage.hpp"

namespace demo {
namespace {

[[noreturn]] void fail_call(const std::string& call) {
  throw std::system_error(errno, std::generic_category(), call);
}

/// On a loopback host of this process's own, so that nothing takes a dead member's port.
std::vector<std::string> free_addresses(std::size_t count) {
  constexpr std::uint32_t first_host = 0x7f40'0000;  // 127.64.0.0
  std::vector<std::string> addresses;
  std::vector<int> sockets;
  while (addresses.size() < count) {
    sockaddr_in address{};
    address.sin_family = AF_INET;
    address.sin_addr.s_addr = htonl(first_host + static_cast<std::uint32_t>(::getpid()));
    socklen_t size = sizeof address;
    auto* const generic = reinterpret_cast<sockaddr*>(&address);
    const int held = sockets.emplace_back(::socket(AF_INET, SOCK_STREAM, 0));
    if (held < 0 || ::bind(held, generic, size) != 0 || ::getsockname(held, generic, &size) != 0) {
      fail_call("cannot find a free port");
    }
    addresses.push_back(::inet_ntoa(address.sin_addr) + (":" + std::to_string(ntohs(address.sin_port))));
  }
  for (const int held : sockets) ::close(held);
  return addresses;
}

/// Starts the `perdure` that lies beside this program. With a `log`, its messages go there.
pid_t start_perdure(std::vector<std::string> words, const fs::path& log = {}) {
  words.insert(words.begin(), fs::read_symlink("/proc/self/exe").replace_filename("perdure"));
  if (::access(words[0].c_str(), X_OK) != 0) fail_call(words[0]);
  std::vector<char*> arguments(words.size() + 1);
  for (std::size_t place = 0; place < words.size(); ++place) arguments[place] = words[place].data();

  const pid_t parent = ::getpid();
  const pid_t child = ::fork();
  if (child < 0) fail_call("fork");
  if (child > 0) return child;
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  ::setsid();  // Ctrl-C is for the demo, which then cleans up in order.
  if (!log.empty()) {
    const int file = ::open(log.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    if (file < 0 || ::dup2(file, STDERR_FILENO) < 0) std::_Exit(EXIT_FAILURE);
  }
  if (::getppid() == parent) ::execv(arguments[0], arguments.data());
  std::_Exit(EXIT_FAILURE);
}

}  // namespace

Members::Members(fs::path directory) : directory_(std::move(directory)), addresses_(free_addresses(count)) {
  for (const std::string& address : addresses_) peers_ += (peers_.empty() ? "" : ",") + address;
  for (std::size_t index = 0; index < count; ++index) start(index);
}

Members::~Members() {
  for (std::size_t index = 0; index < count; ++index) kill(index);
}

fs::path Members::file_of(std::size_t index, const char* ending) const {
  return directory_ / (std::to_string(index) + ending);
}

void Members::start(std::size_t index) {
  processes_.at(index) = start_perdure(
      {"cluster", "member", file_of(index, ".heap"), "--raft", addresses_[index], "--peers", peers_},
      file_of(index, ".log"));
}

void Members::kill(std::size_t index) {
  const pid_t process = std::exchange(processes_.at(index), 0);
  if (process == 0) return;
  ::kill(process, SIGKILL);
  ::waitpid(process, nullptr, 0);
}

void Members::check() {
  for (std::size_t index = 0; index < count; ++index) {
    if (processes_[index] == 0 || ::waitpid(processes_[index], nullptr, WNOHANG) == 0) continue;
    processes_[index] = 0;
    std::ostringstream log;
    log << std::ifstream(file_of(index, ".log")).rdbuf();
    throw std::runtime_error("the member at " + addresses_[index] + " stopped by itself:\n" + log.str());
  }
}

bool Members::show(const std::string& command) const {
  std::printf("\n$ perdure cluster %s --peers $PEERS\n", command.c_str());
  int status = 0;
  ::waitpid(start_perdure({"cluster", command, "--peers", peers_, "--timeout", "30s"}), &status, 0);
  return status == 0;
}

}  // namespace demo
