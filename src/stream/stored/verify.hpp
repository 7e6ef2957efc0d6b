#pragma once

#include "stream/stored/catalog.hpp"

namespace perdure::stream {

/// Reads every block that a kept version needs. `path` is for messages.
StoreReport verify_kept_versions(Catalog& catalog, const std::string& path, Store::Progress progress);

}  // namespace perdure::stream
