#pragma once

// The services that this program can run.

#include <perdure/replica/service.hpp>

#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace perdure::cli {

/// For `--service`. Throws `Error` for an unknown name.
std::unique_ptr<replica::Service> make_service(std::string_view name);

/// How a command line for a member of that service starts. Nothing for a user's own service.
std::optional<std::string> command_that_runs(std::string_view service);

}  // namespace perdure::cli
