#pragma once

// Tells the store which keys the next requests will want, so that their cache misses overlap. It only
// guesses: a wrong key costs a little time, and changes no answer.

#include <cstddef>
#include <string_view>

#include "server/store.hpp"

namespace perdure::server::protocol {

inline constexpr std::size_t lookahead_keys = 16;

// These two return how much of the input they have looked over.
std::size_t look_ahead_in_lines(std::string_view input, Store& store);
std::size_t look_ahead_in_packets(std::string_view input, Store& store);

/// For the keys of one retrieval.
void look_ahead_in_words(std::string_view keys, Store& store);

}  // namespace perdure::server::protocol
