#pragma once

// Numbers with units, as `perdure stream plan` reads and shows them.

#include <string>
#include <string_view>

namespace perdure::cli {

/// Held in seconds, bytes, bytes a second, watts and joules a bit. A share is from 0 to 1.
enum class Quantity { count, share, time, size, bandwidth, power, energy_per_bit };

/// Throws `Error`, naming `option`, unless `text` is such a quantity, and above zero or allowed to be zero.
double parse_quantity(std::string_view text, Quantity quantity, bool may_be_zero, std::string_view option);

/// In the largest unit that suits it, such as `1.5h`.
std::string format_quantity(double value, Quantity quantity);

/// What the help calls it.
std::string_view placeholder_of(Quantity quantity);

}  // namespace perdure::cli
