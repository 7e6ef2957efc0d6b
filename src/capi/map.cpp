#include <perdure/map.hpp>

#include <cstdlib>
#include <cstring>
#include <new>
#include <optional>

#include "capi/boundary.hpp"

using namespace perdure::capi;
using perdure::Map;

static_assert(PD_MAX_KEY_BYTES == Map::max_key_bytes && PD_MAX_VALUE_BYTES == Map::max_value_bytes);

namespace {

Map& map_of(pd_map* handle) { return *reinterpret_cast<Map*>(required(handle, "map")); }
const Map& map_of(const pd_map* handle) { return *reinterpret_cast<const Map*>(required(handle, "map")); }

std::string_view bytes_of(const void* start, size_t size_bytes, std::string_view argument) {
  if (size_bytes == 0) return "";
  return {static_cast<const char*>(required(start, argument)), size_bytes};
}

std::optional<std::string_view> bytes_or_none(const void* start, size_t size_bytes,
                                              std::string_view argument) {
  if (start == nullptr && size_bytes == 0) return std::nullopt;
  return bytes_of(start, size_bytes, argument);
}

// A miss is an ordinary answer, and too common to pay for an exception.
int report_no_key() { return report(PD_NOT_FOUND, "the map has no such key"); }

auto visitor_of(pd_map_visitor visit, void* context) {
  return [call = required(visit, "visit"), context](std::string_view key, std::string_view value) {
    return call(context, key.data(), key.size(), value.data(), value.size()) == 0;
  };
}

}  // namespace

pd_map* pd_map_open(pd_heap* heap, const char* name) {
  return guarded([&] { return reinterpret_cast<pd_map*>(&heap_of(heap).root<Map>(required(name, "name"))); });
}

int pd_map_destroy(pd_heap* heap, const char* name) {
  return guarded([&] {
    if (!heap_of(heap).destroy_root<Map>(required(name, "name"))) fail_no_root(name);
  });
}

int pd_map_put(pd_map* map, const void* key, size_t key_bytes, const void* value, size_t value_bytes) {
  return guarded(
      [&] { map_of(map).put(bytes_of(key, key_bytes, "key"), bytes_of(value, value_bytes, "value")); });
}

void* pd_map_get(const pd_map* map, const void* key, size_t key_bytes, size_t* value_bytes) {
  if (value_bytes != nullptr) *value_bytes = 0;
  return guarded([&]() -> void* {
    const auto value = map_of(map).get(bytes_of(key, key_bytes, "key"));
    if (!value) {
      report_no_key();
      return nullptr;
    }
    void* copy = std::malloc(value->size() + 1);
    if (copy == nullptr) throw std::bad_alloc();
    std::memcpy(copy, value->c_str(), value->size() + 1);
    if (value_bytes != nullptr) *value_bytes = value->size();
    return copy;
  });
}

int pd_map_get_into(const pd_map* map, const void* key, size_t key_bytes, void* buffer, size_t buffer_bytes,
                    size_t* value_bytes) {
  return guarded([&]() -> int {
    *required(value_bytes, "value_bytes") = 0;
    if (buffer_bytes != 0) required(buffer, "buffer");
    const auto value = map_of(map).get(bytes_of(key, key_bytes, "key"));
    if (!value) return report_no_key();
    value->copy(static_cast<char*>(buffer), buffer_bytes);
    *value_bytes = value->size();
    return PD_OK;
  });
}

int pd_map_del(pd_map* map, const void* key, size_t key_bytes) {
  return guarded(
      [&]() -> int { return map_of(map).erase(bytes_of(key, key_bytes, "key")) ? PD_OK : report_no_key(); });
}

int pd_map_compare_and_swap(pd_map* map, const void* key, size_t key_bytes, const void* expected,
                            size_t expected_bytes, const void* desired, size_t desired_bytes, int* swapped) {
  return guarded([&] {
    *required(swapped, "swapped") = 0;
    *swapped = map_of(map).compare_and_swap(bytes_of(key, key_bytes, "key"),
                                            bytes_or_none(expected, expected_bytes, "expected"),
                                            bytes_or_none(desired, desired_bytes, "desired"));
  });
}

int pd_map_scan(const pd_map* map, const void* from, size_t from_bytes, pd_map_visitor visit, void* context) {
  return guarded([&] { map_of(map).scan(bytes_of(from, from_bytes, "from"), visitor_of(visit, context)); });
}

int pd_map_reverse_scan(const pd_map* map, const void* from, size_t from_bytes, pd_map_visitor visit,
                        void* context) {
  return guarded(
      [&] { map_of(map).reverse_scan(bytes_or_none(from, from_bytes, "from"), visitor_of(visit, context)); });
}

int pd_map_size(const pd_map* map, uint64_t* count) {
  return guarded([&] { *required(count, "count") = map_of(map).size(); });
}
