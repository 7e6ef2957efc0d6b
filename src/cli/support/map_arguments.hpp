#pragma once

#include <perdure/heap.hpp>
#include <perdure/map.hpp>

#include <string>
#include <string_view>

#include "cli/support/arguments.hpp"

namespace perdure::cli {

/// `--map`.
class MapArguments {
 public:
  void declare(Arguments& arguments);

  /// Null if the heap has no such root. Throws if the root is not a map.
  [[nodiscard]] Map* find(Heap& heap) const;
  [[nodiscard]] Map& find_or_create(Heap& heap) const;

  /// Tells the user that the map does not hold `key`.
  void report_missing(std::string_view key) const;

 private:
  std::string name_ = "default";
};

/// `--escaped`, with which an argument can hold any bytes.
class DataArguments {
 public:
  void declare(Arguments& arguments);

  /// The bytes that the argument called `name` stands for.
  [[nodiscard]] std::string bytes(std::string_view name, const std::string& text) const;
  /// The same, and throws if they are too many for a key.
  [[nodiscard]] std::string key(std::string_view name, const std::string& text) const;

 private:
  bool escaped_ = false;
};

}  // namespace perdure::cli
