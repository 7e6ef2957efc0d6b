#pragma once

// A recording that other processes add to. It is a directory of two files: `trace`, and `output`, where
// their standard output should go. Each operation carries the length of `output` as `acknowledged`.

#include <filesystem>
#include <memory>

#include "medium/sim/recorder.hpp"

namespace perdure::sim {

/// A process that finds a recording's directory in this variable opens every heap on the `sim` medium.
inline constexpr const char* recording_variable = "PERDURE_RECORDING";

struct RecordingPlan {
  std::uint64_t seed = 0;
  /// Each opened heap takes a checkpoint at this many sections in a row. After that, the chance at its
  /// Nth section is this number divided by N, so a long run adds few more.
  std::uint64_t checkpointed_sections = 0;
};

/// Starts an empty recording in `directory`, which exists, in place of any that is there.
void start_recording(const std::filesystem::path& directory, const RecordingPlan& plan);

std::filesystem::path output_of_recording(const std::filesystem::path& directory);

/// A recorder that adds to the recording. Its process may be killed at any moment.
std::shared_ptr<Recorder> join_recording(const std::filesystem::path& directory);

Trace read_recording(const std::filesystem::path& directory);

}  // namespace perdure::sim
