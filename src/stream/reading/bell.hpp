#pragma once

// How readers sleep until the writer has news, or ends. The writer touches its anchor, and the kernel tells
// of that, and of the anchor being closed, even by a process that was killed.

#include <chrono>
#include <optional>
#include <string>

#include "base/descriptor.hpp"
#include "base/threads.hpp"

namespace perdure::stream {

/// By the path, which for the writer's own file is always there, unless its directory was taken away.
void ring_bell(const std::string& anchor_path);

/// Hears all that happens after it is made. For one thread.
class Bell {
 public:
  explicit Bell(const std::string& anchor_path);

  /// Returns true if there may be news. False at the deadline, after a signal handler, or when `interrupts`,
  /// an eventfd, has been raised.
  bool sleep(std::optional<Clock::time_point> deadline, int interrupts);

 private:
  Descriptor events_;
  /// The kernel tells of a dead process's file just before it drops that file's locks. So that is followed
  /// by a few looks, ever further apart.
  std::optional<std::chrono::milliseconds> next_look_ = std::chrono::milliseconds(1);
};

}  // namespace perdure::stream
