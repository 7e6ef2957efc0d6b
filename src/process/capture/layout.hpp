#pragma once

#include <map>
#include <span>

#include "process/capture/obstacles.hpp"
#include "process/control/procfs.hpp"

namespace perdure::process {

/// Describes a process's mappings, and the files behind them.
class Layout {
 public:
  /// Fills in the regions, less their copied pages, and the mapped files.
  void describe(std::span<const Mapped> maps, ProcessState& state, Obstacles& obstacles);

  /// Whether any of its code has called for `makecontext`, whose stacks may lie within a thread's own.
  [[nodiscard]] bool may_nest_stacks() const { return may_nest_stacks_; }

 private:
  FileStamp stamp_code(FileStamp stamp);

  /// Files of code are read once, for as long as they stay the same.
  std::map<std::string, FileStamp> code_;
  bool may_nest_stacks_ = false;
};

}  // namespace perdure::process
