#pragma once

#include <memory>

#include "medium/medium.hpp"
#include "medium/sim/recorder.hpp"

namespace perdure::sim {

/// The file medium, with every change and sync reported to `recorder`. The files are real and so are the
/// syncs, so locks and readers work as ever and a recorded heap is as safe as any other.
std::unique_ptr<Medium> open_sim_medium(const std::filesystem::path& path, const Options& options,
                                        std::shared_ptr<Recorder> recorder);

/// Who records a medium opened with these options: this process's `MemoryRecorder` if they say
/// `medium=sim`, else the recording that the environment names, else nobody.
std::shared_ptr<Recorder> find_recorder(const Options& options);

}  // namespace perdure::sim
