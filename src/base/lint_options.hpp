#pragma once

// The checker reads its own arguments, and the `perdure` command lists them for the man page and for shells.

#include <array>
#include <string_view>

namespace perdure {

struct LintOption {
  std::string_view name;
  std::string_view placeholder;  ///< Empty for a flag.
  std::string_view help;
};

inline constexpr auto lint_options = std::to_array<LintOption>({
    {"-p", "DIR", "Take the files and their flags from this build folder's compile_commands.json"},
    {"--config", "FILE", "Facts about code that has no annotations (default .perdure-lint, if that exists)"},
    {"--entry", "FUNCTION", "Check from this function, as if it had PD_ENTRY"},
    {"--only", "RULES", "Check only these rules, which commas separate"},
    {"--disable", "RULES", "Leave these rules out"},
    {"--json", "", "Report as JSON"},
    {"--sarif", "", "Report as SARIF 2.1.0"},
    {"--times", "", "Say how long compiling and checking took"},
});

}  // namespace perdure
