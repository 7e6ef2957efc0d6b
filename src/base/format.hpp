#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <string>
#include <string_view>

namespace perdure {

/// The library's only way into fmt, which is compiled in so that users need not link it.
std::string format_erased(fmt::string_view pattern, fmt::format_args args);

template <class... Args>
std::string format_text(fmt::format_string<Args...> pattern, Args&&... args) {
  return format_erased(pattern, fmt::make_format_args(args...));
}

/// Puts `between` before every item but the first.
inline void add_to_list(std::string& list, std::string_view item, std::string_view between = ", ") {
  list.append(list.empty() ? "" : between).append(item);
}

/// A size for people to read, such as "1.5 GiB".
std::string format_size(std::uint64_t size_bytes);

}  // namespace perdure
