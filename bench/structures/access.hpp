#pragma once

// The structures of this folder are written once, over an `Access` that says how a transaction reaches
// memory:
//
//   void declare(void* start, std::size_t size_bytes);  // before a change, except to a new block
//   void* allocate(std::size_t size_bytes);             // uninitialised, and aligned to 16 bytes
//   void deallocate(void* block);                       // only for what erases
//
// One that buffers its writes has `read(place)` and `write(place, value)` in place of `declare`. It serves
// only code that goes through `load` and `store`: the red-black tree and the travel agency.
//
// A structure lives in the memory that it allocates from, and holds plain pointers. Each has:
//
//   bool insert(Access&, key, value);    // false, and no change, if the key is there
//   Value* find(Access&, key) const;     // null if it is not
//   void check(Visit visit) const;       // calls visit(key, value) for each entry; throws if unsound

#include <cstdint>
#include <new>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <utility>

namespace perdure::bench {

template <class Access, class T>
T load(Access& access, const T& place) {
  if constexpr (requires { access.read(place); }) {
    return access.read(place);
  } else {
    return place;
  }
}

template <class Access, class T>
void store(Access& access, T& place, const std::type_identity_t<T>& value) {
  if constexpr (requires { access.write(place, value); }) {
    access.write(place, value);
  } else {
    access.declare(static_cast<void*>(&place), sizeof(T));  // NOLINT(bugprone-sizeof-expression): any T
    place = value;
  }
}

template <class T, class Access, class... Fields>
T* create(Access& access, Fields&&... fields) {
  return ::new (access.allocate(sizeof(T))) T{std::forward<Fields>(fields)...};
}

/// Any of the structures, whichever of these arguments it needs.
template <class Structure>
Structure* create_empty(auto& access, std::uint64_t expected_keys) {
  if constexpr (std::is_default_constructible_v<Structure>) {
    return create<Structure>(access);
  } else if constexpr (std::is_constructible_v<Structure, decltype(access)>) {
    return create<Structure>(access, access);
  } else {
    return create<Structure>(access, access, expected_keys);
  }
}

/// For reading outside any transaction.
struct PlainReads {};

inline void require_sound(bool holds, const char* otherwise) {
  if (!holds) throw std::runtime_error(std::string("wrong result: ") + otherwise);
}

}  // namespace perdure::bench
