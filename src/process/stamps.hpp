#pragma once

#include <sys/stat.h>

#include <memory>
#include <string_view>

#include "medium/medium.hpp"
#include "process/state.hpp"

namespace perdure::process {

/// A regular file, wherever it lies. `path` may be one of /proc, and `name` is for messages.
std::unique_ptr<File> open_file(const std::string& path, const std::string& name, int flags);

/// With no check.
FileStamp stamp_of(std::string path, const struct stat& status);

/// Tells a file from any other that has had its name, on this machine.
std::uint64_t identity_of(const std::string& path);

/// Of the bytes from `stamp.checked_from` to its size, each piece of which `look` gets to see.
std::uint64_t checksum_of(const File& file, const FileStamp& stamp,
                          detail::FunctionRef<void(std::string_view)> look);
std::uint64_t checksum_of(const File& file, const FileStamp& stamp);

/// How the file now differs from its stamp, as the end of a sentence. Empty if it does not.
std::string difference_from(const FileStamp& stamp);

}  // namespace perdure::process
