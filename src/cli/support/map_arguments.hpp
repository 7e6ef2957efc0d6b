#pragma once

#include <perdure/heap.hpp>
#include <perdure/map.hpp>

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "cli/support/any_map.hpp"
#include "cli/support/arguments.hpp"

namespace perdure::cli {

/// `--map`. Without it, a server's heap that has no root `default` stands for its items.
class MapArguments {
 public:
  void declare(Arguments& arguments);

  // These two give null if the heap has no such root. All three throw if the root is not a map.
  [[nodiscard]] std::unique_ptr<MapReader> find_to_read(Heap& heap, std::string_view heap_path) const;
  [[nodiscard]] std::unique_ptr<AnyMap> find_to_change(Heap& heap, std::string_view heap_path) const;
  [[nodiscard]] std::unique_ptr<AnyMap> find_or_create(Heap& heap, std::string_view heap_path) const;

  /// What to tell the user if the map does not hold `key`.
  [[nodiscard]] std::string describe_missing(const Heap& heap, std::string_view key) const;

 private:
  [[nodiscard]] std::string_view name() const { return name_ ? std::string_view(*name_) : "default"; }
  [[nodiscard]] bool means_server_items(const Heap& heap) const;

  std::optional<std::string> name_;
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
