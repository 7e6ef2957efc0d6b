#pragma once

// The reader itself is `Store::connect`.

#include <perdure/store_options.hpp>

#include <string_view>
#include <vector>

namespace perdure::stream_peers {

/// As `Store::ranks`, for the store that is served at `address`.
std::vector<int> remote_ranks(std::string_view address, const StoreOptions& options);

}  // namespace perdure::stream_peers
