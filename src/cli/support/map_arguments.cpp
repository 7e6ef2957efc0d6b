#include "cli/support/map_arguments.hpp"

#include <optional>
#include <utility>

#include "base/error.hpp"
#include "cli/support/server_items.hpp"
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

bool MapArguments::means_server_items(const Heap& heap) const {
  return !name_ && !root_named(heap, name()) && has_server_roots(heap);
}

std::unique_ptr<MapReader> MapArguments::find_to_read(Heap& heap, std::string_view heap_path) const {
  if (means_server_items(heap)) return open_server_items(heap, heap_path);
  const std::optional<RootInfo> root = root_named(heap, name());
  return root ? open_map(heap, *root) : nullptr;
}

std::unique_ptr<AnyMap> MapArguments::find_to_change(Heap& heap, std::string_view heap_path) const {
  if (means_server_items(heap)) {
    fail(ErrorCode::invalid_argument,
         "{} holds a server's items, which only 'perdure serve' changes. Use a memcached client, or name "
         "another map with --map",
         heap_path);
  }
  const std::optional<RootInfo> root = root_named(heap, name());
  return root ? open_map(heap, *root) : nullptr;
}

std::unique_ptr<AnyMap> MapArguments::find_or_create(Heap& heap, std::string_view heap_path) const {
  if (std::unique_ptr<AnyMap> map = find_to_change(heap, heap_path)) return map;
  heap.root<Map>(name());
  return find_to_change(heap, heap_path);
}

std::string MapArguments::describe_missing(const Heap& heap, std::string_view key) const {
  if (means_server_items(heap)) return format_text("no key {} among the server's live items", excerpt(key));
  return format_text("no key {} in the map {}", excerpt(key), excerpt(name()));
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
