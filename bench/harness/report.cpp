#include "harness/report.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <ostream>

#include "harness/clock.hpp"

namespace perdure::bench {
namespace {

std::string to_text(const Value& value) {
  if (const auto* text = std::get_if<std::string>(&value)) return *text;
  if (const auto* count = std::get_if<std::uint64_t>(&value)) return std::to_string(*count);
  if (const auto* number = std::get_if<double>(&value)) {
    const double size = std::abs(*number);
    return fmt::format("{:.{}f}", *number, size >= 1000 ? 0 : size >= 10 ? 1 : 3);
  }
  return "-";
}

/// Appends one column to `lines`, of which the first is the heading.
void append_column(const Table& table, std::size_t column, std::vector<std::string>& lines) {
  const auto& [heading, first_value] = table.rows.front()[column];
  if (std::holds_alternative<std::vector<double>>(first_value)) return;
  std::vector<std::string> cells{heading};
  for (const Facts& row : table.rows) cells.push_back(to_text(row[column].second));
  std::size_t width = 0;
  for (const std::string& cell : cells) width = std::max(width, cell.size());
  const bool is_text = std::holds_alternative<std::string>(first_value);
  for (std::size_t line = 0; line < lines.size(); ++line) {
    lines[line] +=
        is_text ? fmt::format("  {:<{}}", cells[line], width) : fmt::format("  {:>{}}", cells[line], width);
  }
}

void print_table(std::ostream& output, const Table& table) {
  if (table.rows.empty()) return;
  std::vector<std::string> lines(table.rows.size() + 1);
  for (std::size_t column = 0; column < table.rows.front().size(); ++column)
    append_column(table, column, lines);
  output << table.name << ": " << table.caption << '\n';
  for (const std::string& line : lines) output << line.substr(0, line.find_last_not_of(' ') + 1) << '\n';
  output << '\n' << std::flush;
}

}  // namespace

void Report::add_facts(const std::string& name, Facts facts) {
  output_ << name << '\n';
  for (const auto& [key, value] : facts) output_ << "  " << key << ": " << to_text(value) << '\n';
  output_ << '\n' << std::flush;
  facts_.emplace_back(name, std::move(facts));
}

void Report::add_table(Table table) {
  print_table(output_, table);
  tables_.push_back(std::move(table));
}

void Report::require_at_least(std::string measure, double figure, double limit) {
  targets_.push_back({std::move(measure), figure, Target::Bound::at_least, limit});
}

void Report::require_at_most(std::string measure, double figure, double limit) {
  targets_.push_back({std::move(measure), figure, Target::Bound::at_most, limit});
}

void Report::print_targets() const {
  const auto met =
      std::count_if(targets_.begin(), targets_.end(), [](const Target& one) { return one.met(); });
  Table table{"targets", fmt::format("{} of {} met", met, targets_.size())};
  for (const Target& target : targets_) {
    const char* relation = target.bound == Target::Bound::at_least ? ">= " : "<= ";
    table.rows.push_back({{"measure", target.measure},
                          {"figure", target.figure},
                          {"target", relation + to_text(target.limit)},
                          {"result", target.met() ? "met" : "MISSED"}});
  }
  print_table(output_, table);
}

void show_progress(const std::string& activity) {
  static const Stopwatch since_first_call;
  fmt::print(stderr, "[{:4.0f} s] {}\n", since_first_call.seconds(), activity);
}

}  // namespace perdure::bench
