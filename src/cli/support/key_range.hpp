#pragma once

#include <perdure/map.hpp>

#include <optional>
#include <string>
#include <string_view>

namespace perdure::cli {

/// The keys from `from` up to, but not including, `to`.
struct KeyRange {
  std::string from;
  std::optional<std::string> to;

  /// Leaves only the keys that start with `prefix`.
  void narrow_to(std::string prefix);

  [[nodiscard]] bool contains(std::string_view key) const { return key >= from && (!to || key < *to); }

  void scan(const Map& map, Map::Visitor visit) const;
  void reverse_scan(const Map& map, Map::Visitor visit) const;
};

}  // namespace perdure::cli
