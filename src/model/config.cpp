#include "model/config.hpp"

#include <algorithm>
#include <bit>
#include <charconv>

#include "base/error.hpp"
#include "model/parameters.hpp"

namespace perdure::model {
namespace {

[[noreturn]] void refuse_unknown(std::string_view key) {
  const std::string group = std::string(key.substr(0, key.find('.'))) + ".";
  std::string similar;
  for (const Parameter& parameter : all_parameters()) {
    if (parameter.key.starts_with(group)) add_to_list(similar, parameter.key);
  }
  fail(ErrorCode::invalid_argument, "unknown parameter '{}'. {}", key,
       similar.empty() ? "'perdure sim --list' shows all" : "There are: " + similar);
}

const Parameter& parameter_named(std::string_view key) {
  const auto found = std::ranges::find(all_parameters(), key, &Parameter::key);
  if (found == all_parameters().end()) refuse_unknown(key);
  return *found;
}

std::string describe_range(const Parameter& parameter) {
  const std::string_view power = parameter.is_power_of_two ? " that is a power of two," : "";
  if (parameter.kind == Parameter::Kind::size) {
    return format_text("a size{} from {} to {}", power,
                       format_size(static_cast<std::uint64_t>(parameter.least)),
                       format_size(static_cast<std::uint64_t>(parameter.most)));
  }
  if (parameter.kind == Parameter::Kind::delay)
    return format_text("a time from {}ns to {}ns", parameter.least, parameter.most);
  return format_text("a {}number{} from {} to {}", parameter.kind == Parameter::Kind::count ? "whole " : "",
                     power, parameter.least, parameter.most);
}

double number_in(const Setting& setting, const Parameter& parameter) {
  const std::string expected = describe_range(parameter);
  double number = 0;
  if (parameter.kind == Parameter::Kind::count) {
    number = static_cast<double>(setting.as_whole_number(expected));
  } else if (parameter.kind == Parameter::Kind::size) {
    number = static_cast<double>(setting.as_size());
  } else if (parameter.kind == Parameter::Kind::delay) {
    number = setting.as_nanoseconds(expected);
  } else {
    const std::string_view text = setting.as_text(expected);
    const auto parsed = std::from_chars(text.data(), text.data() + text.size(), number);
    if (parsed.ec != std::errc() || parsed.ptr != text.data() + text.size()) setting.refuse(expected);
  }
  // Written so that NaN fails it too.
  if (!(number >= parameter.least && number <= parameter.most)) setting.refuse(expected);
  if (parameter.is_power_of_two && !std::has_single_bit(static_cast<std::uint64_t>(number)))
    setting.refuse(expected);
  return number;
}

std::string checked_text(const Setting& setting, const Parameter& parameter) {
  if (parameter.kind == Parameter::Kind::choice) {
    std::size_t place = 0;
    setting.choose(place, parameter.choices);
    return std::string(parameter.choices[place]);
  }
  if (parameter.kind == Parameter::Kind::period) {
    trace::Period::from(setting);
  } else {
    number_in(setting, parameter);
  }
  return std::string(setting.as_text("a value"));
}

}  // namespace

void Config::set(const Setting& setting) {
  if (setting.key() == "scheme") {
    chosen_["heap.scheme"] = chosen_["stack.scheme"] = checked_text(setting, parameter_named("heap.scheme"));
  } else {
    chosen_.insert_or_assign(std::string(setting.key()),
                             checked_text(setting, parameter_named(setting.key())));
  }
}

void Config::set_all(std::string_view settings) {
  for (const Setting& setting : split_settings(settings)) set(setting);
}

std::string Config::text(std::string_view key) const {
  if (const auto found = chosen_.find(key); found != chosen_.end()) return found->second;
  if (key != "preset") {
    for (const Setting& setting : split_settings(settings_of_preset(text("preset")))) {
      if (setting.key() == key) return std::string(setting.as_text("a value"));
    }
  }
  return std::string(parameter_named(key).usual);
}

double Config::real(std::string_view key) const {
  return number_in(Setting(format_text("{}={}", key, text(key))), parameter_named(key));
}

trace::Period Config::period(std::string_view key) const {
  return trace::Period::from(Setting(format_text("{}={}", key, text(key))));
}

Config Config::baseline() const {
  Config plain;
  for (const Parameter& parameter : all_parameters()) {
    if (bears_on_baseline(parameter.key)) plain.chosen_[std::string(parameter.key)] = text(parameter.key);
  }
  return plain;
}

}  // namespace perdure::model
