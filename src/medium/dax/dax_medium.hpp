#pragma once

#include "medium/medium.hpp"

namespace perdure::dax {

/// Files on persistent memory. With `medium=dax` anything else is refused, and nothing is created. With
/// another medium it is emulated: the same instructions run on whatever the files map to.
std::unique_ptr<Medium> open_dax_medium(const std::filesystem::path& path, const Options& options);

}  // namespace perdure::dax
