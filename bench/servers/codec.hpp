#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "harness/workload.hpp"
#include "servers/items.hpp"

namespace perdure::bench {

enum class Protocol {
  text,   ///< memcached's `get` and `set`.
  meta,   ///< `mg` and `set`. memcached sends the replies to these in batches, but each `get`'s by itself.
  redis,  ///< RESP.
};

/// Writes gets and puts as requests, and checks their replies. It does no I/O.
class Codec {
 public:
  Codec(Protocol protocol, ValueSizes sizes) : protocol_(protocol), sizes_(sizes) {}

  void append_request(const Operation& operation, std::string& output) const;

  /// The size of the reply that `input` starts with, or 0 if more must come. Throws unless a put was stored
  /// and a get found its key's value.
  [[nodiscard]] std::size_t check_reply(const Operation& operation, std::string_view input) const;

 private:
  Protocol protocol_;
  ValueSizes sizes_;
};

}  // namespace perdure::bench
