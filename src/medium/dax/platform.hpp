#pragma once

// What the kernel says about the persistent memory under a directory.

#include <perdure/options.hpp>

#include <filesystem>
#include <optional>

namespace perdure::dax {

/// Whether new files in `directory` can be mapped with MAP_SYNC. It tries a file with no name, and throws if
/// it cannot make one. If the directory `is_heap`, and has a file, it tries that and writes nothing.
bool maps_synchronously(const std::filesystem::path& directory, bool is_heap = false);

/// Where a store to the device under `path` is safe from a power cut: `memory` or `caches`. None if the
/// platform does not say, as for all that is not persistent memory.
std::optional<Options::Domain> reported_domain(const std::filesystem::path& path,
                                               const std::filesystem::path& sysfs = "/sys");

}  // namespace perdure::dax
