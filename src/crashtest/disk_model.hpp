#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "crashtest/crash_state.hpp"
#include "crashtest/directory_model.hpp"

namespace perdure::crashtest {

/// Follows a trace, and says what a power cut can leave at the step that it has reached.
class DiskModel {
 public:
  /// Starts at step 0, where each directory holds durably what the trace first found in it. Directories
  /// that the trace never changes are left out. The trace must outlive this object.
  explicit DiskModel(const sim::Trace& trace);

  /// Only forward.
  void advance_to(std::size_t step);

  /// May leave out those past `limit`.
  [[nodiscard]] std::vector<Choice> choices(std::size_t limit = SIZE_MAX) const;
  /// `selection` has an option for each of `choices()`.
  [[nodiscard]] CrashState after_cut(const Selection& selection) const;

 private:
  const sim::Trace& trace_;
  std::size_t step_ = 0;
  std::map<std::string, DirectoryModel> directories_;
};

/// The directories in which a trace creates, changes or removes something, in order.
std::vector<std::string> changed_directories(const sim::Trace& trace);

}  // namespace perdure::crashtest
