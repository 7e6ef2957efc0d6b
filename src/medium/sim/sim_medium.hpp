#pragma once

#include <memory>

#include "medium/medium.hpp"
#include "medium/sim/recorder.hpp"

namespace perdure::sim {

/// The medium that `options` name, with every change, sync and fence reported to `recorder`. The files are
/// real and so are the syncs, so locks and readers work as ever and a recorded heap is as safe as any other.
std::unique_ptr<Medium> open_sim_medium(const std::filesystem::path& path, const Options& options,
                                        std::shared_ptr<Recorder> recorder);

/// Who records a medium opened with these options: this process's `MemoryRecorder` if they say
/// `sim` or `sim-dax`, else the recording that the environment names, else nobody.
std::shared_ptr<Recorder> find_recorder(const Options& options);

}  // namespace perdure::sim
