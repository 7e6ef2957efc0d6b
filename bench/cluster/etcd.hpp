#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>

#include "cluster/members.hpp"
#include "harness/system.hpp"

namespace perdure::bench {

/// Whether PATH has it.
bool is_etcd_installed();

/// Three members of etcd with its default settings, on free ports of loopback.
class EtcdCluster {
 public:
  /// Does not wait for them.
  explicit EtcdCluster(const std::filesystem::path& directory);

  /// One thread that calls `Put`, and `Range` of one key, over gRPC.
  [[nodiscard]] std::unique_ptr<System> make_load(std::uint64_t keys, unsigned value_bytes) const;

 private:
  Members members_;
};

}  // namespace perdure::bench
