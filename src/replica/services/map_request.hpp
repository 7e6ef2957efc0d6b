#pragma once

#include <perdure/replica/map.hpp>

#include "replica/services/fields.hpp"

namespace perdure::replica::services {

enum class MapOperation : char {
  put = 'P',
  erase = 'E',
  compare_and_swap = 'C',
  get = 'g',
  size = 's',
  list = 'l',
};

struct MapRequest {
  MapOperation operation;
  /// For a listing, where it starts.
  std::string_view key = {};
  std::optional<std::string_view> expected = {};
  std::optional<std::string_view> value = {};
  std::uint64_t limit = 0;

  /// Each throws `Error` for a request that is malformed or past a limit. For the view, see `pack`.
  static MapRequest decode(std::string_view bytes);
  [[nodiscard]] std::string_view encode() const;
};

}  // namespace perdure::replica::services
