#include "cli/stream/quantity.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "base/error.hpp"
#include "base/setting.hpp"

namespace perdure::cli {
namespace {

struct QuantityUnit {
  Quantity quantity;
  std::string_view suffix;
  double factor;
  /// Less is shown in the unit before, so that times read as 60s and 48h.
  double least_shown = 3;
};

// For each quantity, the smallest first. Sizes are read as in an option string.
constexpr std::array<QuantityUnit, 13> quantity_units = {{{Quantity::count, "", 1},
                                                          {Quantity::share, "%", 0.01},
                                                          {Quantity::share, "", 1},
                                                          {Quantity::time, "ms", 1e-3},
                                                          {Quantity::time, "s", 1, 0.1},
                                                          {Quantity::time, "min", 60},
                                                          {Quantity::time, "h", 3600},
                                                          {Quantity::time, "d", 24 * 3600},
                                                          {Quantity::time, "y", 365 * 24 * 3600},
                                                          {Quantity::power, "mW", 1e-3},
                                                          {Quantity::power, "W", 1, 0.1},
                                                          {Quantity::energy_per_bit, "pJ", 1e-12},
                                                          {Quantity::energy_per_bit, "nJ", 1e-9}}};

struct QuantityWords {
  std::string_view placeholder;
  std::string_view expected;
};

// In the order of the enum.
constexpr std::array<QuantityWords, 7> quantity_words = {{{"N", "a whole number"},
                                                          {"SHARE", "a share such as 15% or 0.15"},
                                                          {"TIME", "a time in ms, s, min, h, d or y"},
                                                          {"SIZE", "a size such as 512MiB"},
                                                          {"RATE", "a rate such as 512MiB/s"},
                                                          {"POWER", "a power in mW or W"},
                                                          {"ENERGY", "an energy in pJ or nJ"}}};

const QuantityWords& words_of(Quantity quantity) {
  return quantity_words[static_cast<std::size_t>(quantity)];
}

/// Negative if it is none.
double read_quantity(std::string_view text, Quantity quantity) {
  // Within these, no formula overflows.
  constexpr double least = 1e-9;
  constexpr double most = 1e12;
  if (quantity == Quantity::bandwidth && text.ends_with("/s")) text.remove_suffix(2);
  if (quantity == Quantity::size || quantity == Quantity::bandwidth) {
    const std::optional<std::uint64_t> size_bytes = parse_size(text);
    return size_bytes ? static_cast<double>(*size_bytes) : -1;
  }
  double amount = 0;
  const auto parsed = std::from_chars(text.data(), text.data() + text.size(), amount);
  const std::string_view suffix(parsed.ptr, text.data() + text.size());
  const auto unit = std::ranges::find_if(quantity_units, [&](const QuantityUnit& known) {
    return known.quantity == quantity && known.suffix == suffix;
  });
  if (parsed.ec != std::errc() || unit == quantity_units.end()) return -1;
  if (!(amount == 0 || (amount >= least && amount <= most))) return -1;
  if (quantity == Quantity::count && amount != std::floor(amount)) return -1;
  return quantity == Quantity::share && amount * unit->factor > 1 ? -1 : amount * unit->factor;
}

}  // namespace

double parse_quantity(std::string_view text, Quantity quantity, bool may_be_zero, std::string_view option) {
  const double value = read_quantity(text, quantity);
  if (value > 0 || (value == 0 && may_be_zero)) return value;
  fail(ErrorCode::invalid_argument, "{} takes {}{}, not '{}'", option, words_of(quantity).expected,
       may_be_zero ? "" : ", above zero", text);
}

std::string format_quantity(double value, Quantity quantity) {
  if (quantity == Quantity::count) return format_text("{:.0f}", value);
  if (quantity == Quantity::size || quantity == Quantity::bandwidth) {
    return format_size(static_cast<std::uint64_t>(value)) + (quantity == Quantity::size ? "" : "/s");
  }
  QuantityUnit chosen = *std::ranges::find(quantity_units, quantity, &QuantityUnit::quantity);
  for (const QuantityUnit& unit : quantity_units) {
    if (unit.quantity == quantity && value >= unit.least_shown * unit.factor) chosen = unit;
  }
  return format_text("{:.4g}{}", value / chosen.factor, chosen.suffix);
}

std::string_view placeholder_of(Quantity quantity) { return words_of(quantity).placeholder; }

}  // namespace perdure::cli
