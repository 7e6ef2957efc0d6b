#pragma once

#include <perdure/options.hpp>

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "stream_peers/messages.hpp"

namespace perdure::stream_peers {

struct ServerSettings {
  /// It need not exist yet.
  std::filesystem::path store{};
  Options options{};
  /// `HOST` or `HOST:PORT`.
  std::vector<std::string> hosts = {"127.0.0.1"};
  std::uint16_t port = default_port;
  /// If it is empty, any reader is welcome, and all hosts must be loopback addresses.
  std::string token{};
  std::size_t max_connections = 256;
  /// How long a new connection may take to greet.
  std::chrono::milliseconds greeting_time = std::chrono::seconds(5);
  /// Called from any thread.
  std::function<void(std::string_view)> log = [](std::string_view /*line*/) {};
};

}  // namespace perdure::stream_peers
