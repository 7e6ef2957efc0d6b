#pragma once

#include <cstdint>
#include <memory>

#include "cluster/perdure_cluster.hpp"
#include "harness/system.hpp"

namespace perdure::bench {

/// A thread and a `replica::MapClient` for each connection. Only at depth 1 are requests timed.
std::unique_ptr<System> make_map_load(const PerdureCluster& cluster, std::uint64_t keys,
                                      unsigned value_bytes);

/// The server suites' generator, on the leader of a replicated memcached.
std::unique_ptr<System> make_cache_load(const PerdureCluster& cluster, std::uint64_t keys,
                                        unsigned value_bytes);

}  // namespace perdure::bench
