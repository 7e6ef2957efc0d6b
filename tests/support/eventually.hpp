#pragma once

#include <perdure/detail/function_ref.hpp>

#include <algorithm>
#include <chrono>
#include <thread>

namespace perdure::testing {

/// Polls for what other threads or processes are bound to bring about. False after a minute, by when
/// something must be stuck. The pauses double up to `longest_pause`: raise it for a costly question.
[[nodiscard]] inline bool eventually(detail::FunctionRef<bool()> holds,
                                     std::chrono::milliseconds longest_pause = std::chrono::milliseconds(2)) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes(1);
  for (std::chrono::milliseconds pause(1); !holds(); pause = std::min(2 * pause, longest_pause)) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(pause);
  }
  return true;
}

/// For a question that keeps other processes busy.
inline constexpr std::chrono::milliseconds long_pause(32);

}  // namespace perdure::testing
