#pragma once

#include <string>
#include <vector>

#include "crashtest/crash_state.hpp"

namespace perdure::crashtest {

/// Lends the places of some heaps to crash states. Meanwhile each real heap waits beside its place, renamed
/// but never copied or changed, so that it outlives even a SIGKILL of this process.
class Stage {
 public:
  static constexpr std::string_view saved_suffix = ".crashtest-saved";

  explicit Stage(const std::vector<std::string>& paths);
  Stage(const Stage&) = delete;
  Stage& operator=(const Stage&) = delete;
  /// Restores, but cannot report a failure.
  ~Stage();

  /// `state` has an entry for each of the paths.
  void put(const CrashState& state) const;

  /// Puts the real heaps back.
  void restore();

 private:
  struct Place {
    std::string path;
    bool is_saved = false;
  };

  Stage() = default;
  void set_aside(const std::string& path);

  std::vector<Place> places_;
};

}  // namespace perdure::crashtest
