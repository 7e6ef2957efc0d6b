#pragma once

#include <perdure/options.hpp>

#include <string_view>

#include "base/bytes.hpp"
#include "base/setting.hpp"

namespace perdure {

inline constexpr std::uint64_t smallest_max_size_bytes = 8 * mib;
inline constexpr std::uint64_t default_max_size_bytes = 512 * gib;
inline constexpr std::uint64_t largest_max_size_bytes = 2 * tib;
/// Heaps start at multiples of this, and no two share such a granule.
inline constexpr std::uint64_t address_granule_bytes = gib;
inline constexpr std::uint64_t address_limit = std::uint64_t{1} << 48;

/// Throws unless every field is within its limits.
void validate(const Options& options);

/// Throws for a bad value, or for an unknown key. The error then lists the caller's `other_keys` too.
void apply(Options& options, const Setting& setting, std::span<const std::string_view> other_keys = {});

/// The spellings that `Options::parse` accepts.
std::string_view name_of(Options::Engine engine);
std::string_view name_of(Options::Medium medium);
std::string_view name_of(Options::WriteBack instruction);
std::string_view name_of(Options::Domain domain);
std::string_view name_of(Options::Tracker tracker);

}  // namespace perdure
