#pragma once

// How a put takes its value and a get shows it, on a heap or on a cluster.

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "cli/support/arguments.hpp"
#include "cli/support/map_arguments.hpp"

namespace perdure::cli {

/// `VALUE` and `--value-file`.
class ValueInput {
 public:
  void declare(Arguments& arguments);

  /// Throws `Error` unless just one of them was given, or for a file longer than `max_bytes`.
  [[nodiscard]] std::string read(const DataArguments& data, std::size_t max_bytes) const;

 private:
  std::optional<std::string> value_;
  std::optional<std::string> file_;
};

/// `--raw` and `--json`.
class ValueOutput {
 public:
  void declare(Arguments& arguments);

  /// Throws `Error` if both were given.
  void validate() const;
  void show(std::string_view key, std::string_view value) const;

 private:
  bool raw_ = false;
  bool json_ = false;
};

}  // namespace perdure::cli
