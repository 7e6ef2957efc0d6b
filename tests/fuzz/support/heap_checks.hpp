#pragma once

// Each of these lets any exception but `Error` through, and so fails the fuzzer.

#include <cstdint>
#include <filesystem>
#include <optional>

namespace perdure::fuzz {

/// Whether `Heap::verify` finds no problem.
bool is_sound(const std::filesystem::path& path);

/// The epoch of the sample whose exact content the heap gives, or nothing if reading it throws. Any other
/// content is a failure.
std::optional<std::uint64_t> read_sample_epoch(const std::filesystem::path& path);

/// For a heap with any content that `is_sound`: it opens, and each map's calls agree with each other.
void require_usable(const std::filesystem::path& path);

}  // namespace perdure::fuzz
