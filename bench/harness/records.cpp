#include "harness/records.hpp"

#include <algorithm>

namespace perdure::bench {

std::vector<std::uint64_t> sorted_keys(std::uint64_t count) {
  std::vector<std::uint64_t> keys(count);
  for (std::uint64_t index = 0; index < count; ++index) keys[index] = key_at(index);
  std::sort(keys.begin(), keys.end());
  return keys;
}

}  // namespace perdure::bench
