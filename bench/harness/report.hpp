#pragma once

#include <cstdint>
#include <iosfwd>
#include <string>
#include <utility>
#include <variant>
#include <vector>

namespace perdure::bench {

/// The first alternative means "does not apply".
using Value = std::variant<std::monostate, std::string, std::uint64_t, double, std::vector<double>>;
using Facts = std::vector<std::pair<std::string, Value>>;

struct Table {
  /// Its key in the JSON.
  std::string name;
  std::string caption;
  /// Each has the same names, which end in their unit. Lists appear only in the JSON.
  std::vector<Facts> rows = {};
};

struct Target {
  enum class Bound { at_least, at_most };

  std::string measure;
  double figure = 0;
  Bound bound = Bound::at_least;
  double limit = 0;

  [[nodiscard]] bool met() const { return bound == Bound::at_least ? figure >= limit : figure <= limit; }
};

/// All that a run found. Each part is printed as it arrives.
class Report {
 public:
  explicit Report(std::ostream& output) : output_(output) {}

  void add_facts(const std::string& name, Facts facts);
  void add_table(Table table);
  void require_at_least(std::string measure, double figure, double limit);
  void require_at_most(std::string measure, double figure, double limit);

  void print_targets() const;
  [[nodiscard]] std::string to_json() const;

 private:
  std::ostream& output_;
  std::vector<std::pair<std::string, Facts>> facts_;
  std::vector<Table> tables_;
  std::vector<Target> targets_;
};

/// Says on standard error what the run is doing.
void show_progress(const std::string& activity);

inline double to_mib(std::uint64_t bytes) { return static_cast<double>(bytes) / (1 << 20); }

}  // namespace perdure::bench
