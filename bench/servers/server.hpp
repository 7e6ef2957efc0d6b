#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "harness/files.hpp"
#include "harness/program.hpp"
#include "servers/codec.hpp"
#include "servers/socket.hpp"

namespace perdure::bench {

/// What the servers in one comparison have in common.
struct ServerSetup {
  /// Each server makes a directory of its own in this one.
  std::filesystem::path directory;
  std::string perdure_program = {};
  std::string heap_options = {};
  unsigned threads = 1;
  /// For all but Redis.
  Protocol protocol = Protocol::meta;
  /// Memory is sized so that these fit with room to spare.
  std::uint64_t items = 0;
  ValueSizes sizes{ValueSizes::smallest_bytes};
  /// A write is durable before its reply.
  bool syncs = false;
  /// Leaves out memcached's setting that buys speed with memory.
  bool saves_memory = false;
};

/// A limit on memory under which the items fit with room to spare.
std::uint64_t cache_memory_mib(std::uint64_t items, ValueSizes sizes);

/// Throws if the server ends instead.
Socket connect_once_listening(const Program& server, const ReservedPort& port);

/// A server's process, port and files. The benchmark's main process owns it, so that it is gone before its
/// files are removed. Children use the const calls.
class Server {
 public:
  /// Starts `perdure`, `perdure-none`, `memcached` or `redis`, and does not wait for it.
  Server(std::string name, ServerSetup setup);

  /// With SIGKILL.
  void kill() { program_.reset(); }
  /// Again, on the files that it left.
  void start();

  [[nodiscard]] Socket connect() const { return connect_once_listening(*program_, port_); }
  /// Throws, with the end of its output, if it is no longer running.
  void check_running() const { program_->check_running(); }

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const ServerSetup& setup() const { return setup_; }
  [[nodiscard]] pid_t id() const { return program_->id(); }
  [[nodiscard]] Protocol protocol() const { return name_ == "redis" ? Protocol::redis : setup_.protocol; }
  [[nodiscard]] bool has_heap_log() const { return name_ == "perdure"; }
  [[nodiscard]] std::filesystem::path data_directory() const { return directory_.path() / "data"; }
  /// Its arguments, but for those that say where it listens and keeps its files.
  [[nodiscard]] std::vector<std::string> flags() const;

 private:
  [[nodiscard]] std::filesystem::path log_file() const { return directory_.path() / "output"; }

  std::string name_;
  ServerSetup setup_;
  ScratchDirectory directory_;
  ReservedPort port_;
  std::optional<Program> program_;
};

}  // namespace perdure::bench
