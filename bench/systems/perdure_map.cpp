#include "systems/perdure_map.hpp"

#include "systems/heap_turn.hpp"

namespace perdure::bench {
namespace {

struct MapClient {
  Heap& heap;
  Map& map;

  [[nodiscard]] std::optional<std::uint64_t> get(std::uint64_t key) const {
    const std::optional<std::string> value = map.get(Word(key).bytes());
    if (!value) return std::nullopt;
    return Word::decode(*value);
  }

  void put(std::uint64_t key, std::uint64_t value) const { map.put(Word(key).bytes(), Word(value).bytes()); }

  template <class Visit>
  void scan(std::uint64_t from, Visit visit) const {
    map.scan(Word(from).bytes(), [&](std::string_view key, std::string_view value) {
      return visit(Word::decode(key), Word::decode(value));
    });
  }

  void sync() const { heap.sync(); }
};

}  // namespace

PerdureMap::PerdureMap(const std::filesystem::path& path, const std::string& options, std::uint64_t loaded)
    : options_(options), heap_(Heap::open(path, options)), map_(heap_.root<Map>("default")), keys_(loaded) {}

std::string PerdureMap::describe() const {
  return "perdure::Map with " + (options_.empty() ? "default options" : options_);
}

void PerdureMap::load(std::uint64_t count) {
  grow_to(count);
  if (Options::parse(options_).durability == Options::Durability::full) heap_.compact();
}

TurnResult PerdureMap::run_until(const Turn& turn, const StopRule& stop_rule) {
  return drive_heap(heap_, keys_, turn, [&] { return MapClient{heap_, map_}; }, stop_rule);
}

void PerdureMap::grow_to(std::uint64_t count) {
  const MapClient client{heap_, map_};
  for (std::uint64_t index = keys_.loaded(); index < count; ++index) {
    const std::uint64_t key = key_at(index);
    client.put(key, value_for(key));
  }
  keys_ = KeySpace(count);
}

void PerdureMap::check(std::uint64_t index) {
  const MapClient client{heap_, map_};
  checked_get(client, key_at(index));
}

}  // namespace perdure::bench
