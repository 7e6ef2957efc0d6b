#pragma once

#include "base/descriptor.hpp"
#include "medium/medium.hpp"

namespace perdure {

/// A `File` over an open regular file. `path` is for messages.
std::unique_ptr<File> make_posix_file(std::string path, Descriptor descriptor);

}  // namespace perdure
