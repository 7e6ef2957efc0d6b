#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "support/process.hpp"
#include "support/server.hpp"
#include "support/temp_dir.hpp"

namespace perdure::testing {

enum class Serving {
  alone,
  follower,  ///< In a cluster of three. It needs `PERDURE_HAS_REPLICA`.
};

/// `perdure serve` on a new heap.
class OurServer {
 public:
  explicit OurServer(const std::vector<std::string>& flags = {}, Serving serving = Serving::alone);
  [[nodiscard]] std::uint16_t port() const { return port_; }

 private:
  TempDir folder_;
  std::shared_ptr<void> processes_;
  std::uint16_t port_ = 0;
};

/// The installed memcached, on a free port of 127.0.0.1.
class ReferenceServer {
 public:
  explicit ReferenceServer(const std::vector<std::string>& flags = {});
  [[nodiscard]] std::uint16_t port() const { return port_; }

 private:
  TempDir folder_;
  Process process_;
  std::uint16_t port_ = 0;
};

}  // namespace perdure::testing
