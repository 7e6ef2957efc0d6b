#pragma once

// libraft's headers, and what differs between its releases 0.15 and 0.22.

#include <uv.h>

// They are written for C alone. A type and a function share some names, and the assertions of release 0.22
// define types within `sizeof`.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wshadow"
#ifdef __clang__
#pragma clang diagnostic ignored "-Wkeyword-macro"
#endif
#define static_assert(...) static_assert(true)  // NOLINT(readability-identifier-naming)
extern "C" {
#include <raft.h>
#include <raft/uv.h>
}
#undef static_assert
#pragma GCC diagnostic pop

namespace perdure::replica {

// The types of messages, as they are on the wire. The two releases name them differently.
inline constexpr int append_entries_type = 1;
inline constexpr int append_result_type = 2;
inline constexpr int request_vote_type = 3;
inline constexpr int vote_result_type = 4;
inline constexpr int install_snapshot_type = 5;
inline constexpr int timeout_now_type = 6;

template <class Transport>
void set_version_if_any(Transport& transport) {
  if constexpr (requires { transport.version; }) transport.version = 1;
}

/// One of libraft's structs, from whose address its callbacks find its owner.
template <class Struct, class Owner>
struct Owned {
  static Owner& owner_of(Struct* inner) { return *reinterpret_cast<Owned*>(inner)->owner; }

  Struct value{};
  Owner* owner = nullptr;
};

}  // namespace perdure::replica
