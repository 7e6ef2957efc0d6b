#pragma once

// How members are named, in options, messages and logs.

#include <perdure/replica/status.hpp>

#include <span>
#include <string>
#include <string_view>

#include "base/codec.hpp"

namespace perdure::replica {

/// `HOST:PORT`, with 127.0.0.1 if no host is given. Throws `Error` for anything else.
std::string checked_address(std::string_view text);

/// One that `checked_address` gave, or none.
std::string decode_address(Decoder& in);

std::string format_id(MemberId id);

/// Another program's text for a message of ours: one line, with no control character.
std::string printable(std::string_view text);

/// Null if there is none.
const Seat* find_seat(std::span<const Seat> seats, MemberId id);

}  // namespace perdure::replica
