#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "harness/report.hpp"

namespace perdure::bench {

/// The value in a file of "field: value" lines, such as those of /proc. Empty if there is none.
std::string read_field(const std::filesystem::path& file, std::string_view field);

/// The type of the file system that holds `path`, as `mount` names it.
std::string file_system_of(const std::filesystem::path& path);

/// The hardware, kernel and build, and the file system under `data_directory`.
Facts describe_machine(const std::filesystem::path& data_directory);

}  // namespace perdure::bench
