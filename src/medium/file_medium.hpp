#pragma once

#include "medium/medium.hpp"

namespace perdure {

/// Ordinary files, made durable with `fdatasync`. Reads and writes are system calls and never go through
/// a mapping, so a full or failing disk gives an error and not SIGBUS.
std::unique_ptr<Medium> open_file_medium(const std::filesystem::path& path, const Options& options);

}  // namespace perdure
