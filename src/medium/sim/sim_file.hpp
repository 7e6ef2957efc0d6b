#pragma once

#include <memory>

#include "medium/medium.hpp"
#include "medium/sim/store_recorder.hpp"

namespace perdure::sim {

/// A file that records what is done to `real`, and suffers the recorder's faults. `opening` is the `open`
/// or `create` operation that gave `real`, and says how the medium tears and whether it keeps its caches.
std::unique_ptr<File> make_sim_file(std::unique_ptr<File> real, std::shared_ptr<StoreRecorder> recorder,
                                    const Operation& opening);

/// Throws if `fault` stops an operation that needs no new space.
void throw_if_stopped(Fault fault, std::string_view path, std::string_view action);

/// `FILE:LINE`.
std::string describe_site(CallSite site);

}  // namespace perdure::sim
