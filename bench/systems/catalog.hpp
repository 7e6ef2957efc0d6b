#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "harness/system.hpp"
#include "systems/peers.hpp"

namespace perdure::bench {

/// The names that `make_system` knows.
const std::vector<std::string>& system_names();

/// Joins two option strings, either of which may be empty. The second wins.
std::string join_options(const std::string& first, const std::string& second);

/// An empty store with its files, if any, under `directory`. Perdure's also get `heap_options`.
std::unique_ptr<System> make_system(const std::string& name, const std::filesystem::path& directory,
                                    const std::string& heap_options, Commits commits);

}  // namespace perdure::bench
