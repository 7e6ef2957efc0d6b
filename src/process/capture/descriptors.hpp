#pragma once

#include <set>
#include <string>
#include <vector>

#include "base/descriptor.hpp"
#include "process/capture/obstacles.hpp"
#include "process/capture/outputs.hpp"

namespace perdure::process {

/// Those of this process's descriptors that a program started by it would get.
std::vector<int> list_inheritable_descriptors();

/// One of another process's descriptors, as one of ours.
Descriptor borrow_descriptor(pid_t process, int number);

struct DescriptorSurvey {
  pid_t process = 0;
  /// Ours that it may share.
  const std::vector<int>& inherited;
  /// The inherited pipes that have been seen with input in them.
  std::set<std::string>& used_pipes;
  /// If null, the files that it writes get no stamp.
  Outputs* outputs = nullptr;
  /// Before its first instruction it has read nothing.
  bool has_run = true;
};

/// Fills in the files and the pipes. The mapped files are known.
void describe_descriptors(const DescriptorSurvey& survey, ProcessState& state, Obstacles& obstacles);

}  // namespace perdure::process
