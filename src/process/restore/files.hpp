#pragma once

#include <vector>

#include "base/descriptor.hpp"
#include "process/state.hpp"

namespace perdure::process {

/// Throws `Error` if a file that the process runs, maps or has open is not as it was. With `trusts_data`,
/// only those that hold its code must be.
void require_same_files(const ProcessState& state, bool trusts_data);

/// Throws `Error` if the process would take an end of file, or a file's start, for the rest of an input.
/// Returns a warning for each such input that can go on.
std::vector<std::string> check_streams(const ProcessState& state, bool trusts_data);

/// Opens all that the process had open, and changes no file.
class ReopenedFiles {
 public:
  explicit ReopenedFiles(const ProcessState& state);

  /// As `LaunchPlan` takes them.
  [[nodiscard]] const std::vector<std::pair<int, int>>& descriptors() const { return descriptors_; }
  /// Takes back what was added to the outputs after the checkpoint.
  void cut_outputs_back() const;

 private:
  struct Cut {
    int descriptor;
    const FileStamp* stamp;
  };

  /// Returns our number for it, which is above all of the process's.
  int keep(int descriptor, std::string_view name);
  int reopen(const OpenFile& file);
  int pipe_end(const OpenFile& file, const Pipe& pipe);

  int lowest_ = 3;
  std::vector<Descriptor> kept_;
  std::vector<std::pair<int, int>> descriptors_;
  std::vector<std::array<Descriptor, 2>> pipes_;
  std::vector<Cut> cuts_;
};

}  // namespace perdure::process
