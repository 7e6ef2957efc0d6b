#include "base/setting.hpp"

#include <algorithm>
#include <array>
#include <charconv>

#include "base/bytes.hpp"
#include "base/error.hpp"

namespace perdure {
namespace {

struct Unit {
  std::string_view suffix;
  std::uint64_t factor;
};

constexpr std::array<Unit, 14> size_units = {{{"", 1},
                                              {"b", 1},
                                              {"k", kib},
                                              {"kb", kib},
                                              {"kib", kib},
                                              {"m", mib},
                                              {"mb", mib},
                                              {"mib", mib},
                                              {"g", gib},
                                              {"gb", gib},
                                              {"gib", gib},
                                              {"t", tib},
                                              {"tb", tib},
                                              {"tib", tib}}};
constexpr std::array<Unit, 5> time_units = {
    {{"us", 1}, {"ms", 1'000}, {"s", 1'000'000}, {"min", 60'000'000}, {"h", 3'600'000'000}}};
constexpr std::array<Unit, 4> delay_units = {
    {{"ns", 1}, {"us", 1'000}, {"ms", 1'000'000}, {"s", 1'000'000'000}}};

std::string_view trim(std::string_view text) {
  constexpr std::string_view blanks = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
  return text.substr(0, text.find_last_not_of(blanks) + 1);
}

std::string lower_case(std::string_view text) {
  std::string lowered(text);
  for (char& letter : lowered) {
    if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
  }
  return lowered;
}

std::optional<double> parse_amount(const std::string& text, std::span<const Unit> units) {
  const char* const end = text.data() + text.size();
  double amount = 0;
  const auto parsed = std::from_chars(text.data(), end, amount, std::chars_format::fixed);
  const auto unit = std::ranges::find(units, trim(std::string_view(parsed.ptr, end)), &Unit::suffix);
  if (parsed.ec != std::errc() || unit == units.end()) return std::nullopt;
  return amount * static_cast<double>(unit->factor);
}

std::optional<std::uint64_t> parse_quantity(const std::string& text, std::span<const Unit> units) {
  const double quantity = parse_amount(text, units).value_or(-1);
  // Written so that NaN fails it too. A fraction that rounds to 0 would come to mean "the default".
  if (!(quantity == 0 || (quantity >= 1 && quantity < 0x1p62))) return std::nullopt;
  return static_cast<std::uint64_t>(quantity);
}

std::string joined(std::span<const std::string_view> words, std::string_view between) {
  std::string text;
  for (const std::string_view word : words) add_to_list(text, word, between);
  return text;
}

}  // namespace

Setting::Setting(std::string_view text) : text_(text) {
  const std::size_t equals = text.find('=');
  key_ = trim(text.substr(0, equals));
  if (equals != std::string_view::npos) exact_value_ = trim(text.substr(equals + 1));
  value_ = lower_case(exact_value_);
}

bool Setting::as_switch() const {
  if (text_ == key_ || is("on") || is("true") || is("yes") || is("1")) return true;
  if (is("off") || is("false") || is("no") || is("0")) return false;
  refuse("on or off");
}

std::size_t Setting::place_among(std::span<const std::string_view> names) const {
  const auto found = std::ranges::find(names, value_);
  if (found == names.end()) refuse(joined(names, " or "));
  return static_cast<std::size_t>(found - names.begin());
}

std::uint64_t Setting::require(std::optional<std::uint64_t> quantity, std::string_view expected) const {
  if (!quantity) refuse(expected);
  return *quantity;
}

std::uint64_t Setting::as_size() const { return require(parse_size(value_), "a size such as 512MiB"); }

std::chrono::microseconds Setting::as_duration(std::string_view expected) const {
  return std::chrono::microseconds(is("0") ? 0 : require(parse_quantity(value_, time_units), expected));
}

std::chrono::nanoseconds Setting::as_delay() const {
  return std::chrono::nanoseconds(
      is("0") ? 0 : require(parse_quantity(value_, delay_units), "a time such as 500ns"));
}

double Setting::as_nanoseconds(std::string_view expected) const {
  if (is("0")) return 0;
  if (const std::optional<double> delay = parse_amount(value_, delay_units)) return *delay;
  if (const std::optional<double> microseconds = parse_amount(value_, time_units))
    return *microseconds * 1000;
  refuse(expected);
}

std::uint64_t Setting::as_whole_number(std::string_view expected) const {
  std::string digits = value_;
  std::erase(digits, '_');
  const bool is_hex = digits.starts_with("0x");
  const char* const end = digits.data() + digits.size();
  std::uint64_t number = 0;
  const auto parsed = std::from_chars(digits.data() + (is_hex ? 2 : 0), end, number, is_hex ? 16 : 10);
  if (parsed.ec != std::errc() || parsed.ptr != end) refuse(expected);
  return number;
}

std::string_view Setting::as_text(std::string_view expected) const {
  if (exact_value_.empty()) refuse(expected);
  return exact_value_;
}

void Setting::refuse(std::string_view expected) const {
  fail(ErrorCode::invalid_argument, "bad option '{}': {} takes {}", text_, key_, expected);
}

void Setting::refuse_key(std::span<const std::string_view> known) const {
  fail(ErrorCode::invalid_argument, "unknown option '{}'. The options are: {}", key_, joined(known, ", "));
}

std::vector<Setting> split_settings(std::string_view text) {
  if (text.size() > 4 * kib) {
    fail(ErrorCode::invalid_argument, "bad option: an option string has at most 4,096 bytes");
  }
  std::vector<Setting> settings;
  while (!text.empty()) {
    const std::size_t length = std::min(text.find(','), text.size());
    if (const std::string_view pair = trim(text.substr(0, length)); !pair.empty())
      settings.emplace_back(pair);
    text.remove_prefix(std::min(length + 1, text.size()));
  }
  return settings;
}

std::optional<std::uint64_t> parse_size(std::string_view text) {
  return parse_quantity(lower_case(trim(text)), size_units);
}

}  // namespace perdure
