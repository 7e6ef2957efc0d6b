#include "cli/support/key_range.hpp"

#include <string_view>
#include <utility>

namespace perdure::cli {

void KeyRange::narrow_to(std::string prefix) {
  if (prefix > from) from = prefix;
  // The first key past a prefix is its successor as a number. One that is all 0xff has none.
  while (prefix.ends_with('\xff')) prefix.pop_back();
  if (prefix.empty()) return;
  prefix.back() = static_cast<char>(static_cast<unsigned char>(prefix.back()) + 1);
  if (!to || prefix < *to) to = std::move(prefix);
}

void KeyRange::scan(const Map& map, Map::Visitor visit) const {
  map.scan(from, [&](std::string_view key, std::string_view value) {
    return (!to || key < *to) && visit(key, value);
  });
}

void KeyRange::reverse_scan(const Map& map, Map::Visitor visit) const {
  map.reverse_scan(to, [&](std::string_view key, std::string_view value) {
    return key == to || (key >= from && visit(key, value));
  });
}

}  // namespace perdure::cli
