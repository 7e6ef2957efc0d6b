#define FMT_HEADER_ONLY
#include "base/format.hpp"

#include <fmt/format.h>

#include <array>

namespace perdure {

std::string format_erased(fmt::string_view pattern, fmt::format_args args) {
  return fmt::vformat(pattern, args);
}

std::string format_size(std::uint64_t size_bytes) {
  constexpr std::array units = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  auto amount = static_cast<double>(size_bytes);
  std::size_t unit = 0;
  while (amount >= 1024) {
    amount /= 1024;
    ++unit;
  }
  const bool is_whole = amount == static_cast<double>(static_cast<std::uint64_t>(amount));
  return format_text("{:.{}f} {}", amount, is_whole ? 0 : 1, units[unit]);
}

}  // namespace perdure
