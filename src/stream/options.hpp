#pragma once

#include <perdure/store_options.hpp>

namespace perdure::stream {

/// Throws unless every field is within its limits.
void validate(const StoreOptions& options);

}  // namespace perdure::stream
