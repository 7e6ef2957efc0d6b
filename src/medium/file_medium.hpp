#pragma once

#include "medium/file_window.hpp"
#include "medium/medium.hpp"

namespace perdure {

/// Ordinary files, made durable with `fdatasync`. Reads and writes are system calls and never go through
/// a mapping, so a full or failing disk gives an error and not SIGBUS. `sharing` is for `File::map`.
/// Given `lines`, the files are those of persistent memory, except on `sim`: see dax/dax_file.hpp.
std::unique_ptr<Medium> open_file_medium(const std::filesystem::path& path, const Options& options,
                                         Sharing sharing = Sharing::cached,
                                         std::shared_ptr<Lines> lines = nullptr);

}  // namespace perdure
