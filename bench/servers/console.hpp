#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "servers/codec.hpp"
#include "servers/socket.hpp"

namespace perdure::bench {

/// What `perdure serve` says of its heap.
struct LogState {
  std::uint64_t folds = 0;
  std::uint64_t log_bytes = 0;
  double lag_seconds = 0;
};

/// A connection for one question at a time, beside the load.
class Console {
 public:
  Console(Protocol protocol, Socket socket) : protocol_(protocol), socket_(std::move(socket)) {}

  std::string version();
  std::uint64_t item_count();
  LogState log_state();

  /// Checks a get of `key`. Returns false if Redis is still loading its data.
  bool try_hit(std::uint64_t key, ValueSizes sizes);

  /// Has Redis replace its log with a snapshot, and waits for that.
  void rewrite_redis_log();

 private:
  std::string ask(std::string_view request, std::string_view ending);
  void receive_more(std::string& reply);

  Protocol protocol_;
  Socket socket_;
};

}  // namespace perdure::bench
