#pragma once

#include <cstddef>
#include <deque>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "harness/files.hpp"
#include "harness/program.hpp"
#include "servers/server.hpp"

namespace perdure::bench {

inline constexpr std::size_t cluster_size = 3;

/// `127.0.0.1:PORT`
std::string address_of(const ReservedPort& port);

/// One member's process, ports and files.
class MemberProcess {
 public:
  explicit MemberProcess(const std::filesystem::path& parent) : directory_(parent) {}

  /// Does not wait for it. One that is running is first killed.
  void start(std::vector<std::string> command) {
    program_.emplace(std::move(command), directory_.path() / "output");
  }

  /// Throws if it was started and has ended.
  void check_running() const;
  /// To `client_port`.
  [[nodiscard]] Socket connect() const { return connect_once_listening(*program_, client_port_); }

  [[nodiscard]] pid_t id() const { return program_->id(); }
  [[nodiscard]] std::filesystem::path data_directory() const { return directory_.path() / "data"; }
  [[nodiscard]] std::string address() const { return address_of(peer_port_); }
  /// For a program that serves clients apart from its peers.
  [[nodiscard]] const ReservedPort& client_port() const { return client_port_; }

 private:
  ScratchDirectory directory_;
  ReservedPort peer_port_;
  ReservedPort client_port_;
  std::optional<Program> program_;
};

/// The members of one cluster. The benchmark's main process owns them, so that they are gone before their
/// files are removed. Children use the const calls.
class Members {
 public:
  /// None is started yet.
  Members(std::filesystem::path directory, std::size_t count);

  MemberProcess& add() { return members_.emplace_back(directory_); }
  void drop_last() { members_.pop_back(); }

  [[nodiscard]] std::size_t size() const { return members_.size(); }
  MemberProcess& operator[](std::size_t index) { return members_.at(index); }
  const MemberProcess& operator[](std::size_t index) const { return members_.at(index); }
  [[nodiscard]] std::vector<pid_t> ids() const;
  [[nodiscard]] std::vector<std::string> addresses() const;

  /// Throws, with the end of its output, if one has ended.
  void check_running() const;
  /// Asks until `has_happened`. Throws if a member ends, or if `event` takes minutes.
  void await(const char* event, const std::function<bool()>& has_happened) const;

 private:
  std::filesystem::path directory_;
  std::deque<MemberProcess> members_;
};

}  // namespace perdure::bench
