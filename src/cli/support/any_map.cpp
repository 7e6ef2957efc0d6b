#include "cli/support/any_map.hpp"

#include <perdure/hash_map.hpp>

#include <algorithm>
#include <utility>
#include <vector>

#include "base/error.hpp"
#include "cli/text/escape.hpp"

namespace perdure::cli {
namespace {

constexpr std::string_view map_type = "perdure::Map";
constexpr std::string_view hash_map_type = "perdure::HashMap";

static_assert(HashMap::max_key_bytes == Map::max_key_bytes &&
              HashMap::max_value_bytes == Map::max_value_bytes);

void scan_in_order(const Map& map, const KeyRange& range, Order order, Map::Visitor visit) {
  order == Order::ascending ? range.scan(map, visit) : range.reverse_scan(map, visit);
}

/// Copies the keys to sort them, and no value but the one being visited.
void scan_in_order(const HashMap& map, const KeyRange& range, Order order, Map::Visitor visit) {
  std::vector<std::string> keys;
  std::uint64_t cursor = 0;
  do {
    cursor = map.read_some(cursor, [&](std::string_view key, std::string_view /*value*/) {
      if (range.contains(key)) keys.emplace_back(key);
    });
  } while (cursor != 0);
  std::ranges::sort(keys);
  if (order == Order::descending) std::ranges::reverse(keys);
  for (const std::string& key : keys) {
    if (const std::optional<std::string> value = map.get(key); value && !visit(key, *value)) return;
  }
}

template <class Container>
class MapRoot final : public AnyMap {
 public:
  // A version tells a program what the bytes mean. To a command they are only bytes, so any will do.
  MapRoot(Heap& heap, const RootInfo& root) : map_(heap.root<Container>(root.name, root.version)) {}

  [[nodiscard]] std::uint64_t size() const override { return map_.size(); }
  [[nodiscard]] std::optional<std::string> get(std::string_view key) const override { return map_.get(key); }
  void scan(const KeyRange& range, Order order, Map::Visitor visit) const override {
    scan_in_order(map_, range, order, visit);
  }
  bool put(std::string_view key, std::string_view value) override { return map_.put(key, value); }
  bool erase(std::string_view key) override { return map_.erase(key); }

 private:
  Container& map_;
};

}  // namespace

std::unique_ptr<AnyMap> open_map(Heap& heap, const RootInfo& root) {
  if (root.type == hash_map_type) return std::make_unique<MapRoot<HashMap>>(heap, root);
  if (root.type == map_type) return std::make_unique<MapRoot<Map>>(heap, root);
  fail(ErrorCode::invalid_argument, "the root {} holds {}. This command takes only a {} or a {}",
       excerpt(root.name), root.type.empty() ? "data from C" : printable(root.type), map_type, hash_map_type);
}

std::optional<RootInfo> root_named(const Heap& heap, std::string_view name) {
  for (RootInfo& root : heap.roots()) {
    if (root.name == name) return std::move(root);
  }
  return std::nullopt;
}

}  // namespace perdure::cli
