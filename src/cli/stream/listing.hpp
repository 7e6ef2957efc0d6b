#pragma once

// What `perdure stream ls` shows of a rank, as text and as JSON.

#include <perdure/store_status.hpp>

#include <span>

#include "cli/support/json.hpp"

namespace perdure::cli {

void print_rank(const StoreStatus& status);
void print_version(const VersionInfo& info, bool with_arrays);

JsonObject json_of_rank(const StoreStatus& status, std::span<const JsonObject> versions);
JsonObject json_of_version(const VersionInfo& info, bool with_arrays);

}  // namespace perdure::cli
