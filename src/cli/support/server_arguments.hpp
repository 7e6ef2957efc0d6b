#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "cli/support/arguments.hpp"
#include "server/settings.hpp"

namespace perdure::cli {

/// memcached's flags, and `--durability`.
class ServerArguments {
 public:
  void declare(Arguments& arguments);

  /// Throws `Error` for a value that is out of range.
  [[nodiscard]] server::Settings settings() const;
  [[nodiscard]] const std::optional<std::string>& user() const { return user_; }
  [[nodiscard]] bool names_durability() const { return durability_.has_value(); }

 private:
  void choose_addresses(server::Settings& settings) const;
  void choose_sizes(server::Settings& settings) const;

  std::optional<std::uint64_t> port_;
  std::uint64_t udp_port_ = 0;
  std::vector<std::string> listen_;
  std::optional<std::string> socket_path_;
  std::string socket_mode_ = "700";
  std::optional<std::string> memory_limit_;
  std::string max_item_size_ = "1m";
  std::optional<std::uint64_t> threads_;
  std::uint64_t max_connections_ = server::Settings().max_connections;
  std::uint64_t backlog_ = server::Settings().backlog;
  std::string protocol_ = "auto";
  std::optional<std::string> durability_;
  std::optional<std::string> user_;
  bool disables_evictions_ = false;
  bool disables_flush_ = false;
  bool disables_dump_ = false;
  bool enables_shutdown_ = false;
  bool is_verbose_ = false;
};

}  // namespace perdure::cli
