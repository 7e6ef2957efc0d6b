#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "base/descriptor.hpp"

namespace perdure::testing {

/// A blocking connection to a server on this machine. A wait of more than a minute throws.
class Client {
 public:
  /// On 127.0.0.1. Throws if nothing listens there.
  explicit Client(std::uint16_t port);
  explicit Client(const std::filesystem::path& socket_path);

  [[nodiscard]] int descriptor() const { return socket_.get(); }

  /// Returns false if the server has closed the connection.
  bool send(std::string_view bytes);
  /// Sends what fits without waiting, and returns how much that was.
  std::size_t send_some(std::string_view bytes);
  void end_sending();

  // These return less if the server closes the connection first.
  std::string read_until(std::string_view ending);
  std::string read_bytes(std::size_t count);
  std::string read_to_end();
  /// Without its line break.
  std::string read_line();

  /// Whether anything arrives, or the connection closes, within this time.
  bool has_news(std::chrono::milliseconds patience);

  // The text protocol.

  /// Sends one command, with its line break added, and returns the first line of the reply.
  std::string ask(std::string_view command);
  std::string set(std::string_view key, std::string_view value, std::int64_t expiry = 0);
  /// Throws on any reply but a hit or a miss.
  std::optional<std::string> get(std::string_view key);
  std::map<std::string, std::string> stats(std::string_view group = {});
  std::uint64_t stat(const std::string& name) { return std::stoull(stats().at(name)); }

 private:
  bool receive_more();
  std::string take(std::size_t count);

  Descriptor socket_;
  std::string received_;
};

}  // namespace perdure::testing
