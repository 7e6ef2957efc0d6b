#pragma once

// The text commands that are about the server and not one item. The caller has checked the number of
// arguments.

#include <optional>

#include "server/protocol/dump.hpp"
#include "server/protocol/text_request.hpp"

namespace perdure::server::protocol {

void serve_flush_all(TextRequest& request);
void serve_version(TextRequest& request);
void serve_verbosity(TextRequest& request);
void serve_cache_memlimit(TextRequest& request);
void serve_shutdown(TextRequest& request);

/// These two leave the reply to `dump`, if they set it.
void serve_stats(TextRequest& request, std::optional<Dump>& dump);
void serve_lru_crawler(TextRequest& request, std::optional<Dump>& dump);

/// These tune what only memcached has. They succeed where they can, so that scripts go on working.
void serve_slabs(TextRequest& request);
void serve_lru(TextRequest& request);

}  // namespace perdure::server::protocol
