#include "cli/support/map_arguments.hpp"

#include <optional>
#include <utility>

#include "base/error.hpp"
#include "cli/support/output.hpp"
#include "cli/text/escape.hpp"

namespace perdure::cli {
namespace {

constexpr std::size_t max_name_bytes = 255;

}  // namespace

void MapArguments::declare(Arguments& arguments) {
  // Checked here and not left to the heap, which would have been created by then.
  arguments.option("--map", "NAME", name_, "The root that holds the map, if not 'default'").store =
      [this](const std::string& name) {
        if (name.empty() || name.size() > max_name_bytes) {
          fail(ErrorCode::invalid_argument, "--map takes a name of 1 to {} bytes", max_name_bytes);
        }
        name_ = name;
      };
}

Map* MapArguments::find(Heap& heap) const {
  // A version tells a program what the bytes mean. To a command they are only bytes, so any will do.
  for (const RootInfo& root : heap.roots()) {
    if (root.name == name_) return heap.find<Map>(name_, root.version);
  }
  return nullptr;
}

Map& MapArguments::find_or_create(Heap& heap) const {
  Map* const map = find(heap);
  return map != nullptr ? *map : heap.root<Map>(name_);
}

void MapArguments::report_missing(std::string_view key) const {
  print_message(format_text("no key {} in the map {}", excerpt(key), excerpt(name_)));
}

void DataArguments::declare(Arguments& arguments) {
  arguments.flag("--escaped", escaped_, "Read backslash escapes in keys and values, as scan prints them");
}

std::string DataArguments::bytes(std::string_view name, const std::string& text) const {
  if (!escaped_) return text;
  std::optional<std::string> plain = unescaped(text);
  if (!plain) fail(ErrorCode::invalid_argument, "{} has a bad escape. {}", name, escape_rule);
  return *std::move(plain);
}

std::string DataArguments::key(std::string_view name, const std::string& text) const {
  std::string plain = bytes(name, text);
  if (plain.size() > Map::max_key_bytes) {
    fail(ErrorCode::invalid_argument, "{} is longer than the limit of {}", name,
         format_size(Map::max_key_bytes));
  }
  return plain;
}

}  // namespace perdure::cli
