#include "systems/watched_map.hpp"

#include <perdure/perdure.hpp>

#include <algorithm>
#include <unordered_map>

#include "harness/usage.hpp"
#include "systems/heap_turn.hpp"

namespace perdure::bench {
namespace {

using HashMap = std::unordered_map<std::uint64_t, std::uint64_t, std::hash<std::uint64_t>, std::equal_to<>,
                                   allocator<std::pair<const std::uint64_t, std::uint64_t>>>;

struct WatchedClient {
  Heap& heap;
  HashMap& map;

  [[nodiscard]] std::optional<std::uint64_t> get(std::uint64_t key) const {
    const auto found = map.find(key);
    if (found == map.end()) return std::nullopt;
    return found->second;
  }

  void put(std::uint64_t key, std::uint64_t value) const {
    const Section section = heap.write();
    map[key] = value;
  }

  void sync() const { heap.sync(); }
};

class WatchedMap final : public System {
 public:
  WatchedMap(const std::filesystem::path& path, const std::string& options)
      : path_(path), options_(options), heap_(Heap::open(path, options)) {}

  [[nodiscard]] std::string describe() const override {
    return "std::unordered_map on perdure::allocator with " + options_;
  }

  void load(std::uint64_t count) override {
    const WatchedClient loader = client();
    {
      const Section section = heap_.write();
      loader.map.reserve(count);
    }
    for (std::uint64_t index = 0; index < count; ++index) loader.put(key_at(index), value_for(key_at(index)));
    keys_ = KeySpace(count);
    if (Options::parse(options_).durability == Options::Durability::none) return;
    // Reopening keeps the load's pauses out of the statistics.
    heap_.compact();
    heap_.close();
    heap_ = Heap::open(path_, options_);
  }

  TurnResult run(const Turn& turn) override {
    if (turn.threads != 1) throw std::invalid_argument("a std::unordered_map takes only one thread");
    Turn sampled = turn;
    sampled.seconds = 0;
    const WatchedClient only_client = client();
    const Stopwatch watch;
    TurnResult result = drive_heap(
        heap_, keys_, sampled, [&] { return only_client; },
        [&] {
          peak_bytes_ = std::max(peak_bytes_, anonymous_memory_bytes());
          return watch.seconds() >= turn.seconds;
        });
    result.heap.peak_memory_bytes = peak_bytes_ - baseline_bytes_;
    return result;
  }

 private:
  WatchedClient client() { return {heap_, heap_.root<HashMap>("table")}; }

  std::uint64_t baseline_bytes_ = anonymous_memory_bytes();
  std::uint64_t peak_bytes_ = baseline_bytes_;
  std::filesystem::path path_;
  std::string options_;
  Heap heap_;
  KeySpace keys_;
};

}  // namespace

std::unique_ptr<System> make_watched_map(const std::filesystem::path& path, const std::string& options) {
  return std::make_unique<WatchedMap>(path, options);
}

}  // namespace perdure::bench
