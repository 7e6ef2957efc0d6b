#pragma once

#include <memory>

#include "medium/posix_file.hpp"

namespace perdure::dax {

/// Adds to `plain` the writes that pass the kernel by: those to a range that was prepared for appends, and
/// those of one aligned pair of words.
std::unique_ptr<File> make_dax_file(std::unique_ptr<PosixFile> plain, std::shared_ptr<Lines> lines);

}  // namespace perdure::dax
