#pragma once

#include <string_view>

#include "server/protocol/session.hpp"

namespace perdure::server::protocol {

/// There are no slabs. For tools that go through them, all items are in this class.
inline constexpr unsigned only_slab_class = 1;
inline constexpr unsigned slab_class_count = 64;

/// Starts with the memcached release whose behaviour this is, as clients choose features by that.
std::string_view server_version();

/// Reports `stats GROUP`, or plain `stats` if `group` is empty. Returns false if there is no such group.
[[nodiscard]] bool report_stats(Context& context, std::string_view group, StatSink sink);

}  // namespace perdure::server::protocol
