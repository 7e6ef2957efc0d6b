#include "fuzz/support/heap_checks.hpp"

#include <perdure/hash_map.hpp>
#include <perdure/heap.hpp>
#include <perdure/map.hpp>

#include <algorithm>
#include <set>
#include <string>
#include <vector>

#include "format/map_history.hpp"
#include "fuzz/support/input.hpp"

namespace perdure::fuzz {
namespace {

void require_refusal_of_files(const Error& error) {
  const ErrorCode code = error.code();
  require(code == ErrorCode::damaged || code == ErrorCode::unsupported || code == ErrorCode::not_a_heap,
          error.what());
}

bool holds_exactly(const Map& map, const sample::Pairs& pairs) {
  auto next = pairs.begin();
  bool matches = true;
  map.scan("", [&](std::string_view key, std::string_view value) {
    matches = next != pairs.end() && key == next->first && value == next->second;
    if (matches) ++next;
    return matches;
  });
  return matches && next == pairs.end() && map.size() == pairs.size();
}

bool holds_exactly(const HashMap& map, const sample::Pairs& pairs) {
  return map.size() == pairs.size() &&
         std::ranges::all_of(pairs, [&](const auto& pair) { return map.get(pair.first) == pair.second; });
}

void require_consistent(const HashMap& map) {
  std::set<std::string> keys;
  map.for_each([&](std::string_view key, std::string_view value) {
    require(keys.emplace(key).second, "a sweep visits a key once");
    require(map.get(key) == value, "get finds what a sweep does");
    return true;
  });
  require(keys.size() == map.size(), "a sweep visits size() keys");
}

void require_consistent(const Map& map) {
  std::vector<std::string> keys;
  map.scan("", [&](std::string_view key, std::string_view value) {
    require(keys.empty() || keys.back() < key, "a scan ascends");
    require(map.get(key) == value, "get finds what a scan does");
    keys.emplace_back(key);
    return true;
  });
  require(keys.size() == map.size(), "a scan visits size() keys");
  map.reverse_scan(std::nullopt, [&](std::string_view key, std::string_view /*value*/) {
    require(!keys.empty() && keys.back() == key, "a reverse scan visits the same keys");
    keys.pop_back();
    return true;
  });
  require(keys.empty(), "a reverse scan visits all keys");
}

}  // namespace

bool is_sound(const std::filesystem::path& path) {
  try {
    return Heap::verify(path).problems.empty();
  } catch (const Error& error) {
    require_refusal_of_files(error);
    require(error.code() != ErrorCode::damaged, "verify reports damage, and does not throw it");
    return false;
  }
}

std::optional<std::uint64_t> read_sample_epoch(const std::filesystem::path& path) {
  static const std::vector<sample::Pairs> by_epoch = [] {
    std::vector<sample::Pairs> all(sample::last_epoch + 1);
    for (std::uint64_t epoch = 1; epoch < all.size(); ++epoch) all[epoch] = sample::pairs_after(epoch);
    return all;
  }();
  try {
    Heap heap = Heap::open(path, "readonly");
    const Map* const map = heap.find<Map>("map");
    const HashMap* const hashed = heap.find<HashMap>("hashed");
    require(map != nullptr && hashed != nullptr, "the roots are found");
    std::uint64_t epoch = sample::last_epoch;
    while (!holds_exactly(*map, by_epoch[epoch])) require(--epoch != 0, "the content is that of an epoch");
    require(holds_exactly(*hashed, by_epoch[epoch]), "both maps are at one epoch");
    return epoch;
  } catch (const Error& error) {
    require_refusal_of_files(error);
    return std::nullopt;
  }
}

void require_usable(const std::filesystem::path& path) {
  try {
    Heap heap = Heap::open(path, "readonly");
    for (const RootInfo& root : heap.roots()) {
      if (root.type == "perdure::HashMap") {
        require_consistent(heap.root<HashMap>(root.name, root.version));
      } else if (root.is_container) {
        require_consistent(heap.root<Map>(root.name, root.version));
      }
    }
  } catch (const Error& error) {
    // A sound heap may still be another program's, or need an address that is taken.
    require(error.code() == ErrorCode::schema_mismatch || error.code() == ErrorCode::address_in_use,
            error.what());
  }
}

}  // namespace perdure::fuzz
