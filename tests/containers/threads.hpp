#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

namespace perdure::testing {

inline void run_in_threads(unsigned count, const std::function<void(unsigned)>& work) {
  std::vector<std::jthread> threads;
  threads.reserve(count);
  for (unsigned index = 0; index < count; ++index) threads.emplace_back(work, index);
}

/// A value that shows whether it is whole, and which key it belongs to.
inline std::string value_for(std::string_view key, std::uint64_t size) {
  std::string value(size, static_cast<char>(std::hash<std::string_view>{}(key) + size));
  return value;
}

}  // namespace perdure::testing
