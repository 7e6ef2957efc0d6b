#pragma once

#include <perdure/heap.hpp>
#include <perdure/map.hpp>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "cli/support/key_range.hpp"

namespace perdure::cli {

enum class Order { ascending, descending };

/// Keys and values for a command to read, whatever holds them.
class MapReader {
 public:
  MapReader() = default;
  MapReader(const MapReader&) = delete;
  MapReader& operator=(const MapReader&) = delete;
  virtual ~MapReader() = default;

  /// A scan visits at most this many keys.
  [[nodiscard]] virtual std::uint64_t size() const = 0;
  [[nodiscard]] virtual std::optional<std::string> get(std::string_view key) const = 0;
  virtual void scan(const KeyRange& range, Order order, Map::Visitor visit) const = 0;
};

/// A root that is a `Map` or a `HashMap`.
class AnyMap : public MapReader {
 public:
  /// Returns true if the key is new.
  virtual bool put(std::string_view key, std::string_view value) = 0;
  /// Returns true if the key existed.
  virtual bool erase(std::string_view key) = 0;
};

/// Throws if the root is no map.
[[nodiscard]] std::unique_ptr<AnyMap> open_map(Heap& heap, const RootInfo& root);

[[nodiscard]] std::optional<RootInfo> root_named(const Heap& heap, std::string_view name);

}  // namespace perdure::cli
