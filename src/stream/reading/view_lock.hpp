#pragma once

#include <cstdint>
#include <string>

namespace perdure::stream {

/// Keeps a mapped segment from being recycled. Unlike our other locks it passes to a forked child, as the
/// mapping does, and ends when the last process lets go.
class ViewLock {
 public:
  ViewLock(const std::string& anchor_path, std::uint64_t segment);
  ViewLock(const ViewLock&) = delete;
  ViewLock& operator=(const ViewLock&) = delete;
  ~ViewLock();

 private:
  int descriptor_;
};

}  // namespace perdure::stream
