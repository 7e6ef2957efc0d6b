#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "support/process.hpp"
#include "support/temp_dir.hpp"

namespace perdure::testing {

using Words = std::vector<std::string>;

/// A program under Open MPI's `mpirun`, whose ranks talk through shared memory. They end with this object.
/// This process must have no other child meanwhile.
class Job {
 public:
  Job(int ranks, const Words& command, const std::filesystem::path& directory);
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;
  ~Job();

  [[nodiscard]] bool has_exited() const { return mpirun_.has_exited(); }

  /// Sends SIGKILL to `count` ranks, from the one that was started `first`. `mpirun` ends the others.
  void kill(std::size_t first, std::size_t count) const;

  /// Waits for `mpirun`, and for every rank. Call it once.
  ProcessResult wait();

 private:
  TempDir session_;  ///< All of MPI's own files, which a killed rank leaves behind.
  Process mpirun_;
};

/// The content of a file, or nothing if there is none.
std::string text_of(const std::filesystem::path& path);

}  // namespace perdure::testing
