#pragma once

// The meta commands. All but `me` have at least one argument.

#include "server/protocol/text_request.hpp"

namespace perdure::server::protocol {

/// A key, and a length or not, and flags.
inline constexpr std::size_t max_meta_arguments = 18;

void serve_meta_get(TextRequest& request);
void serve_meta_debug(TextRequest& request);

void serve_meta_set(TextRequest& request);
void serve_meta_delete(TextRequest& request);
void serve_meta_arithmetic(TextRequest& request);

}  // namespace perdure::server::protocol
