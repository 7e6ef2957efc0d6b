#include <algorithm>

#include "base/format.hpp"
#include "cli/document/figures.hpp"
#include "cli/memory/report_output.hpp"
#include "cli/memory/sim_report.hpp"
#include "model/parameters.hpp"

namespace perdure::cli {
namespace {

using model::Run;

std::string value_in(const Run& run, const std::string& key) {
  return run.config.text(key == "scheme" ? "heap.scheme" : key);
}

/// What tells the runs apart. For one alone, its schemes.
std::vector<std::string> naming_keys(const SimReport& report) {
  std::vector<std::string> keys;
  for (const std::string& key : report.keys) {
    const auto differs = [&](const Run& run) {
      return value_in(run, key) != value_in(report.sweep.runs.front(), key);
    };
    if (std::ranges::any_of(report.sweep.runs, differs)) keys.push_back(key);
  }
  return keys.empty() ? std::vector<std::string>{"stack.scheme", "heap.scheme"} : keys;
}

/// A row for each run: its name, and then what `cells_of` gives.
template <class Cells>
DocumentTable table_of_runs(const SimReport& report, const std::vector<DocumentTable::Column>& columns,
                            Cells cells_of) {
  const std::vector<std::string> keys = naming_keys(report);
  DocumentTable table;
  for (const std::string& key : keys) table.columns.push_back({key, true});
  table.columns.insert(table.columns.end(), columns.begin(), columns.end());
  for (const Run& run : report.sweep.runs) {
    std::vector<std::string>& row = table.rows.emplace_back();
    for (const std::string& key : keys) row.push_back(value_in(run, key));
    std::ranges::move(cells_of(run), std::back_inserter(row));
  }
  return table;
}

Plot plot_of_runs(const SimReport& report, const std::string& title, const std::string& unit,
                  double (*value_of)(const Run&)) {
  constexpr double widest_linear_spread = 30;
  const std::vector<std::string> keys = naming_keys(report);
  Plot plot = {.title = title, .kind = Plot::Kind::bars, .value_title = unit, .series = {{title}}};
  for (const std::string& key : keys) add_to_list(plot.label_title, key);
  double least = 0;
  double most = 0;
  for (const Run& run : report.sweep.runs) {
    std::string& label = plot.labels.emplace_back();
    for (const std::string& key : keys) add_to_list(label, value_in(run, key));
    const double value = plot.series[0].values.emplace_back(value_of(run));
    most = std::max(most, value);
    if (value > 0 && (least == 0 || value < least)) least = value;
  }
  plot.is_logarithmic = most > widest_linear_spread * least;
  return plot;
}

DocumentSection run_summary(const SimReport& report) {
  const Run& first = report.sweep.runs.front();
  DocumentSection section = {"", {}, describe_trace(report.path, report.sweep.outline)};
  section.table.rows.push_back({"Accesses", with_commas(first.result.accesses)});
  const std::vector<std::string> keys = naming_keys(report);
  std::string settings;
  for (const model::Parameter& parameter : model::all_parameters()) {
    const bool is_named =
        first.config.is_set(parameter.key) || parameter.key == "preset" || parameter.key == "interval";
    const bool is_column = std::ranges::count(keys, parameter.key) != 0 ||
                           (parameter.key.ends_with(".scheme") && std::ranges::count(keys, "scheme") != 0);
    if (is_named && !is_column)
      add_to_list(settings, format_text("{}={}", parameter.key, first.config.text(parameter.key)));
  }
  section.table.rows.push_back({"Settings", settings});
  return section;
}

DocumentSection cost_section(const SimReport& report) {
  DocumentSection section = {
      "Predicted cost",
      {"These figures come from a model, and are not measurements. A slowdown is against the "
       "same machine with no scheme and all memory in DRAM."}};
  section.table =
      table_of_runs(report,
                    {{"Time, ms"},
                     {"Slowdown"},
                     {"Checkpoints"},
                     {"Mean size"},
                     {"In checkpoints"},
                     {"In threads"},
                     {"NVM written"}},
                    [](const Run& run) -> std::vector<std::string> {
                      const model::Result& result = run.result;
                      return {format_text("{:.3f}", result.milliseconds),
                              format_text("{:.3f}", run.slowdown()),
                              with_commas(result.checkpoints),
                              result.checkpoints != 0
                                  ? format_size(static_cast<std::uint64_t>(result.mean_checkpoint_bytes()))
                                  : "-",
                              percentage(result.checkpoint_cycles, result.cycles),
                              percentage(result.background_cycles, result.cycles),
                              format_size(result.nvm.media_bytes_written)};
                    });
  section.plots = {
      plot_of_runs(report, "Slowdown", "times the baseline", [](const Run& run) { return run.slowdown(); }),
      plot_of_runs(report, "Mean size of a checkpoint", "bytes",
                   [](const Run& run) { return run.result.mean_checkpoint_bytes(); }),
      plot_of_runs(report, "Written to NVM", "bytes",
                   [](const Run& run) { return static_cast<double>(run.result.nvm.media_bytes_written); })};
  return section;
}

DocumentSection hardware_section(const SimReport& report) {
  DocumentSection section = {"Caches, TLB and memory"};
  section.table = table_of_runs(
      report,
      {{"L1 misses"}, {"Last-level misses"}, {"TLB misses"}, {"DRAM read"}, {"DRAM written"}, {"NVM read"}},
      [](const Run& run) -> std::vector<std::string> {
        const model::Result& result = run.result;
        return {with_commas(result.caches.front().misses),
                with_commas(result.caches.back().misses),
                with_commas(result.tlb_misses),
                format_size(result.dram.lines_read * line_bytes),
                format_size(result.dram.media_bytes_written),
                format_size(result.nvm.lines_read * line_bytes)};
      });
  return section;
}

DocumentSection counter_section(const SimReport& report) {
  DocumentSection section = {"The schemes' own counts"};
  section.table = table_of_runs(report, {{"Counts", true}}, [](const Run& run) -> std::vector<std::string> {
    std::string counts;
    for (const model::Counter& counter : run.result.counters)
      add_to_list(counts, format_text("{} {}", counter.name, with_commas(counter.value)), "; ");
    return {counts};
  });
  std::erase_if(section.table.rows, [](const std::vector<std::string>& row) { return row.back().empty(); });
  return section;
}

DocumentSection parameter_section(const SimReport& report) {
  DocumentSection section = {.heading = "Parameters", .is_for_page_only = true};
  section.table.columns = {{"Parameter", true}, {"Value", true}, {"Meaning", true}};
  for (const model::Parameter& parameter : model::all_parameters()) {
    std::vector<std::string> values;
    std::string text;
    for (const Run& run : report.sweep.runs) {
      const std::string value = run.config.text(parameter.key);
      if (std::ranges::count(values, value) == 0) add_to_list(text, values.emplace_back(value));
    }
    section.table.rows.push_back({std::string(parameter.key), text, std::string(parameter.help)});
  }
  return section;
}

}  // namespace

std::vector<std::string> SimReport::warnings() const {
  std::vector<std::string> all = trace::describe_gaps(sweep.outline);
  if (const trace::Filter filter = sweep.outline.start.filter; filter != trace::Filter::all) {
    all.push_back(format_text(
        "the trace has only the {}, so other accesses cost nothing here, and slowdowns are overstated",
        trace::filter_names.at(static_cast<std::size_t>(filter))));
  }
  std::string names;
  for (const std::string& name : left_out) add_to_list(names, name);
  if (!names.empty())
    all.push_back(format_text("left out where the placement or the TLB rules them out: {}", names));
  const auto is_short = [](const Run& run) { return run.result.checkpoints == 1; };
  if (std::ranges::any_of(sweep.runs, is_short)) {
    all.emplace_back(
        "a run ends within its first interval, so it says little about checkpoints. Try a shorter "
        "--interval");
  }
  return all;
}

Document SimReport::as_document() const {
  Document document = {"A model of persistence schemes",
                       warnings(),
                       {run_summary(*this), cost_section(*this), hardware_section(*this)}};
  if (DocumentSection counts = counter_section(*this); !counts.table.rows.empty())
    document.sections.push_back(std::move(counts));
  document.sections.push_back(parameter_section(*this));
  return document;
}

}  // namespace perdure::cli
