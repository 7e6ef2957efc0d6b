#include <perdure/hash_map.hpp>

#include "capi/map_calls.hpp"

using namespace perdure::capi;
using Hashed = MapCalls<perdure::HashMap, pd_hash_map>;

pd_hash_map* pd_hash_map_open(pd_heap* heap, const char* name) { return Hashed::open(heap, name); }

int pd_hash_map_destroy(pd_heap* heap, const char* name) { return Hashed::destroy(heap, name); }

int pd_hash_map_put(pd_hash_map* map, const void* key, size_t key_bytes, const void* value,
                    size_t value_bytes) {
  return Hashed::put(map, key, key_bytes, value, value_bytes);
}

void* pd_hash_map_get(const pd_hash_map* map, const void* key, size_t key_bytes, size_t* value_bytes) {
  return Hashed::get(map, key, key_bytes, value_bytes);
}

int pd_hash_map_get_into(const pd_hash_map* map, const void* key, size_t key_bytes, void* buffer,
                         size_t buffer_bytes, size_t* value_bytes) {
  return Hashed::get_into(map, key, key_bytes, buffer, buffer_bytes, value_bytes);
}

int pd_hash_map_del(pd_hash_map* map, const void* key, size_t key_bytes) {
  return Hashed::del(map, key, key_bytes);
}

int pd_hash_map_compare_and_swap(pd_hash_map* map, const void* key, size_t key_bytes, const void* expected,
                                 size_t expected_bytes, const void* desired, size_t desired_bytes,
                                 int* swapped) {
  return Hashed::compare_and_swap(map, key, key_bytes, expected, expected_bytes, desired, desired_bytes,
                                  swapped);
}

int pd_hash_map_size(const pd_hash_map* map, uint64_t* count) { return Hashed::size(map, count); }

int pd_hash_map_for_each(const pd_hash_map* map, pd_map_visitor visit, void* context) {
  return guarded([&] { Hashed::of(map).for_each(visitor_of(visit, context)); });
}

int pd_hash_map_memory_bytes(const pd_hash_map* map, uint64_t* size_bytes) {
  return guarded([&] { *required(size_bytes, "size_bytes") = Hashed::of(map).memory_bytes(); });
}
