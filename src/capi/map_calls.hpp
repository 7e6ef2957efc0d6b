#pragma once

// The C calls that `Map` and `HashMap` have in common. `Container` is the one that `Handle` stands for.

#include <cstdlib>
#include <cstring>
#include <new>
#include <optional>
#include <string_view>

#include "capi/boundary.hpp"

namespace perdure::capi {

inline std::string_view bytes_at(const void* start, size_t size_bytes, std::string_view argument) {
  if (size_bytes == 0) return "";
  return {static_cast<const char*>(required(start, argument)), size_bytes};
}

inline std::optional<std::string_view> bytes_or_none(const void* start, size_t size_bytes,
                                                     std::string_view argument) {
  if (start == nullptr && size_bytes == 0) return std::nullopt;
  return bytes_at(start, size_bytes, argument);
}

inline auto visitor_of(pd_map_visitor visit, void* context) {
  return [call = required(visit, "visit"), context](std::string_view key, std::string_view value) {
    return call(context, key.data(), key.size(), value.data(), value.size()) == 0;
  };
}

template <class Container, class Handle>
class MapCalls {
 public:
  static_assert(PD_MAX_KEY_BYTES == Container::max_key_bytes &&
                PD_MAX_VALUE_BYTES == Container::max_value_bytes);

  static Container& of(Handle* map) { return *reinterpret_cast<Container*>(required(map, "map")); }
  static const Container& of(const Handle* map) {
    return *reinterpret_cast<const Container*>(required(map, "map"));
  }

  static Handle* open(pd_heap* heap, const char* name) {
    return guarded(
        [&] { return reinterpret_cast<Handle*>(&heap_of(heap).root<Container>(required(name, "name"))); });
  }

  static int destroy(pd_heap* heap, const char* name) {
    return guarded([&] {
      if (!heap_of(heap).destroy_root<Container>(required(name, "name"))) fail_no_root(name);
    });
  }

  static int put(Handle* map, const void* key, size_t key_bytes, const void* value, size_t value_bytes) {
    return guarded(
        [&] { of(map).put(bytes_at(key, key_bytes, "key"), bytes_at(value, value_bytes, "value")); });
  }

  static void* get(const Handle* map, const void* key, size_t key_bytes, size_t* value_bytes) {
    if (value_bytes != nullptr) *value_bytes = 0;
    return guarded([&]() -> void* {
      const auto value = of(map).get(bytes_at(key, key_bytes, "key"));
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

  static int get_into(const Handle* map, const void* key, size_t key_bytes, void* buffer, size_t buffer_bytes,
                      size_t* value_bytes) {
    return guarded([&]() -> int {
      *required(value_bytes, "value_bytes") = 0;
      if (buffer_bytes != 0) required(buffer, "buffer");
      const auto value = of(map).get(bytes_at(key, key_bytes, "key"));
      if (!value) return report_no_key();
      value->copy(static_cast<char*>(buffer), buffer_bytes);
      *value_bytes = value->size();
      return PD_OK;
    });
  }

  static int del(Handle* map, const void* key, size_t key_bytes) {
    return guarded(
        [&]() -> int { return of(map).erase(bytes_at(key, key_bytes, "key")) ? PD_OK : report_no_key(); });
  }

  static int compare_and_swap(Handle* map, const void* key, size_t key_bytes, const void* expected,
                              size_t expected_bytes, const void* desired, size_t desired_bytes,
                              int* swapped) {
    return guarded([&] {
      *required(swapped, "swapped") = 0;
      *swapped = of(map).compare_and_swap(bytes_at(key, key_bytes, "key"),
                                          bytes_or_none(expected, expected_bytes, "expected"),
                                          bytes_or_none(desired, desired_bytes, "desired"));
    });
  }

  static int size(const Handle* map, uint64_t* count) {
    return guarded([&] { *required(count, "count") = of(map).size(); });
  }

 private:
  // A miss is an ordinary answer, and too common to pay for an exception.
  static int report_no_key() { return report(PD_NOT_FOUND, "the map has no such key"); }
};

}  // namespace perdure::capi
