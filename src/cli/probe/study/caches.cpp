#include "cli/probe/study/caches.hpp"

#include <algorithm>
#include <fstream>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "base/options.hpp"

namespace perdure::cli::probe {
namespace {

constexpr std::uint64_t smallest_cache_bytes = 4 * kib;
constexpr std::uint64_t largest_cache_bytes = gib;

/// Empty if there is none.
std::string cache_attribute(int index, std::string_view name) {
  std::string word;
  std::ifstream(format_text("/sys/devices/system/cpu/cpu0/cache/index{}/{}", index, name)) >> word;
  return word;
}

}  // namespace

Caches Caches::detect() {
  std::vector<std::uint64_t> sizes;
  for (int index = 0; const auto size = parse_size(cache_attribute(index, "size")); ++index) {
    if (cache_attribute(index, "type") == "Instruction") continue;
    sizes.push_back(std::clamp(*size, smallest_cache_bytes, largest_cache_bytes));
  }
  if (sizes.size() < 2) {
    fail(ErrorCode::unsupported,
         "the kernel does not report this processor's caches. Give them with --caches");
  }
  std::ranges::sort(sizes);
  return {sizes[0], sizes[1], sizes.back()};
}

Caches Caches::parse(std::string_view text) {
  std::vector<std::uint64_t> sizes;
  for (std::size_t start = 0; start <= text.size();) {
    const std::size_t end = std::min(text.find(',', start), text.size());
    sizes.push_back(parse_size(text.substr(start, end - start)).value_or(0));
    start = end + 1;
  }
  if (sizes.size() != 3 || !std::ranges::is_sorted(sizes) || sizes.front() < smallest_cache_bytes ||
      sizes.back() > largest_cache_bytes) {
    fail(ErrorCode::invalid_argument,
         "--caches takes three rising sizes from 4KiB to 1GiB, such as 32K,1M,22M, and not '{}'", text);
  }
  return {sizes[0], sizes[1], sizes[2]};
}

}  // namespace perdure::cli::probe
