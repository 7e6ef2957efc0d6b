#pragma once

// What a member's front asks of the service, and what it gets back. The log stores requests, and members
// compare their answers. So any change to these, or to what a command answers, needs a new `service_name`.

#include <cstdint>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "server/counters.hpp"
#include "server/store.hpp"

namespace perdure::server::replicated {

inline constexpr std::string_view service_name = "memcached";

/// The flags of the member whose client asks. They travel with the request, so all members obey the same.
struct Rules {
  std::uint64_t max_item_bytes = 0;
  /// The most that `cache_memlimit` may set.
  std::uint64_t largest_limit_bytes = 0;
  bool evicts = true;
  bool allows_flush = true;
  bool allows_dump = true;
  bool allows_shutdown = false;
};

/// Some of one connection's input.
struct Batch {
  bool is_update = false;
  Rules rules{};
  /// A read is not served from a heap that has had fewer updates.
  std::uint64_t least_updates = 0;
  /// Where the connection's `Session` stands.
  std::string_view bookmark{};
  /// A read is served no earlier than this. For a stale one, since the log's clock stands still without
  /// entries.
  UnixTime least_time = never;
  std::string_view input{};
};

/// The updates that no client sends.
struct Chores {
  /// A new memory limit, or 0.
  std::uint64_t limit_bytes = 0;
  /// Whether to remove some of the dead items, and with `evicts` of those over the limit.
  bool sweeps = false;
  bool evicts = true;
  /// Items that were read. Those that have changed since are passed over.
  std::string_view hints{};
};

struct Hint {
  std::string_view key;
  std::uint64_t cas = 0;
};

/// The items, as they were after so many updates.
struct Gauge {
  std::uint64_t updates = 0;
  Usage usage{};
};

struct Count {
  Counter counter{};
  std::uint64_t amount = 0;
};

struct Answer {
  enum class Ending : std::uint8_t {
    served,        ///< As far as the input went, or until the output was long.
    needs_update,  ///< It is a read, and what comes next must change an item after all.
    is_behind,     ///< It had `least_updates`, and nothing was served.
  };

  Ending ending = Ending::served;
  std::size_t consumed_bytes = 0;
  std::string_view bookmark{};
  std::vector<Count> counts{};
  Gauge gauge{};
  /// For `Chores::hints`.
  std::string_view hints{};
  std::string_view output{};
};

std::string encode(const Batch& batch);
std::string encode(const Chores& chores);
void encode(const Answer& answer, std::string& reply);
void append_hint(const Hint& hint, std::string& hints);

[[nodiscard]] bool is_read(std::string_view request);

// These give views into their argument, and throw `Error` if it is malformed.

std::variant<Batch, Chores> decode_request(std::string_view request);
Answer decode_answer(std::string_view reply);
std::vector<Hint> decode_hints(std::string_view hints);

}  // namespace perdure::server::replicated
