#include "cli/support/server_items.hpp"

#include <perdure/hash_map.hpp>

#include <utility>

#include "server/cache/cache.hpp"
#include "server/cache/stored_item.hpp"

namespace perdure::cli {
namespace {

class ServerItems final : public MapReader {
 public:
  ServerItems(std::unique_ptr<MapReader> stored, const server::CacheState& state)
      : stored_(std::move(stored)),
        now_(server::wall_clock()),
        flushed_below_(state.flushed_below_at(now_)) {}

  [[nodiscard]] std::uint64_t size() const override { return stored_->size(); }

  [[nodiscard]] std::optional<std::string> get(std::string_view key) const override {
    const std::optional<std::string> value = stored_->get(key);
    if (!value || !is_live(*value)) return std::nullopt;
    return std::string(server::data_of(*value));
  }

  void scan(const KeyRange& range, Order order, Map::Visitor visit) const override {
    stored_->scan(range, order, [&](std::string_view key, std::string_view value) {
      return !is_live(value) || visit(key, server::data_of(value));
    });
  }

 private:
  [[nodiscard]] bool is_live(std::string_view value) const {
    return server::ItemHeader::of(value).presence(now_, flushed_below_) == server::Presence::live;
  }

  std::unique_ptr<MapReader> stored_;
  server::UnixTime now_;
  std::uint64_t flushed_below_;
};

server::CacheState read_server_state(Heap& heap, std::string_view heap_path) {
  const HashMap* const root = heap.find<HashMap>(server::state_root);
  const std::optional<std::string> stored = root != nullptr ? root->get(server::state_key) : std::nullopt;
  return stored ? server::CacheState::decode(*stored, heap_path) : server::CacheState{};
}

}  // namespace

bool has_server_roots(const Heap& heap) {
  return root_named(heap, server::state_root) || root_named(heap, server::items_root);
}

std::unique_ptr<MapReader> open_server_items(Heap& heap, std::string_view heap_path) {
  const server::CacheState state = read_server_state(heap, heap_path);
  const std::optional<RootInfo> items = root_named(heap, server::items_root);
  if (!items) return nullptr;
  return std::make_unique<ServerItems>(open_map(heap, *items), state);
}

}  // namespace perdure::cli
