#pragma once

#include <perdure/error.hpp>

#include <string>
#include <string_view>

#include "base/format.hpp"

namespace perdure {

template <class... Args>
[[noreturn, gnu::cold]] void fail(ErrorCode code, fmt::format_string<Args...> pattern, Args&&... args) {
  throw Error(code, format_erased(pattern, fmt::make_format_args(args...)));
}

/// The system's text for an `errno` value.
std::string describe_errno(int error_number);

/// Throws "PATH: cannot ACTION: CAUSE", as `disk_full` or `io`.
[[noreturn]] void fail_system(int error_number, std::string_view path, std::string_view action);

/// Throws "PATH is damaged: CAUSE", with the remedy.
[[noreturn]] void fail_damaged(std::string_view path, std::string_view cause);

}  // namespace perdure
