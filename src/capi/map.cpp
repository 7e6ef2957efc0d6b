#include <perdure/map.hpp>

#include "capi/map_calls.hpp"

using namespace perdure::capi;
using Ordered = MapCalls<perdure::Map, pd_map>;

pd_map* pd_map_open(pd_heap* heap, const char* name) { return Ordered::open(heap, name); }

int pd_map_destroy(pd_heap* heap, const char* name) { return Ordered::destroy(heap, name); }

int pd_map_put(pd_map* map, const void* key, size_t key_bytes, const void* value, size_t value_bytes) {
  return Ordered::put(map, key, key_bytes, value, value_bytes);
}

void* pd_map_get(const pd_map* map, const void* key, size_t key_bytes, size_t* value_bytes) {
  return Ordered::get(map, key, key_bytes, value_bytes);
}

int pd_map_get_into(const pd_map* map, const void* key, size_t key_bytes, void* buffer, size_t buffer_bytes,
                    size_t* value_bytes) {
  return Ordered::get_into(map, key, key_bytes, buffer, buffer_bytes, value_bytes);
}

int pd_map_del(pd_map* map, const void* key, size_t key_bytes) { return Ordered::del(map, key, key_bytes); }

int pd_map_compare_and_swap(pd_map* map, const void* key, size_t key_bytes, const void* expected,
                            size_t expected_bytes, const void* desired, size_t desired_bytes, int* swapped) {
  return Ordered::compare_and_swap(map, key, key_bytes, expected, expected_bytes, desired, desired_bytes,
                                   swapped);
}

int pd_map_size(const pd_map* map, uint64_t* count) { return Ordered::size(map, count); }

int pd_map_scan(const pd_map* map, const void* from, size_t from_bytes, pd_map_visitor visit, void* context) {
  return guarded(
      [&] { Ordered::of(map).scan(bytes_at(from, from_bytes, "from"), visitor_of(visit, context)); });
}

int pd_map_reverse_scan(const pd_map* map, const void* from, size_t from_bytes, pd_map_visitor visit,
                        void* context) {
  return guarded([&] {
    Ordered::of(map).reverse_scan(bytes_or_none(from, from_bytes, "from"), visitor_of(visit, context));
  });
}
