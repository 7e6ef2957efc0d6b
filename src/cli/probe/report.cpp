#include "cli/probe/report.hpp"

#include "base/format.hpp"
#include "base/options.hpp"
#include "cli/support/json.hpp"
#include "cli/support/output.hpp"
#include "cli/text/escape.hpp"

namespace perdure::cli::probe {
namespace {

std::string_view medium_of(const Site& site) { return site.is_dax ? "dax" : "file"; }
std::string_view memory_of(const Site& site) { return site.is_dax ? "persistent memory" : "DRAM"; }

std::string_view domain_of(const Site& site) {
  if (site.domain) return name_of(*site.domain);
  return site.is_dax ? "unknown" : "none";
}

std::vector<std::string> trackers_of(const Report& report) {
  if (report.has_userfaultfd) return {"userfaultfd", "compare"};
  return {"compare"};
}

std::string names_in(const std::vector<LineCost>& costs) {
  std::string names;
  for (const LineCost& cost : costs) add_to_list(names, cost.instruction);
  return names.empty() ? "none" : names;
}

void print_costs(const Report& report) {
  print_line("\nStore, instruction and fence, on {}", memory_of(report.site));
  print_line("{:<16}{:>12}{:>12}{:>12}", "instruction", "1 line", "16 lines", "same line");
  const auto row = [](std::string_view name, const LineCost& cost) {
    print_line("{:<16}{:>9.0f} ns{:>9.0f} ns{:>9.0f} ns", name, cost.one_line_ns, cost.sixteen_lines_ns,
               cost.same_line_ns);
  };
  for (const LineCost& cost : report.costs.write_backs) row(cost.instruction, cost);
  for (const LineCost& cost : report.costs.streams) row(cost.instruction + " stream", cost);

  const SyncCost& sync = report.costs.sync;
  print_line("\nOverwrite and fdatasync");
  print_line("{:<16}{:>9.0f} us, 99% within {:.0f} us", "4 KiB", sync.block_median_us, sync.block_p99_us);
  print_line("{:<16}{:>9.0f} us", "1 MiB", sync.mebibyte_median_us);
}

void print_table(const StudyTable& table, const std::vector<std::string>& instructions) {
  print_line("\n{}", table.title);
  if (table.rows.empty()) return print_line("Not measured: it needs two processors.");
  const std::size_t label_width = 30 / table.label_names.size();
  for (const std::string_view name : table.label_names) print(format_text("{:<{}}", name, label_width));
  print(format_text("{:>12}{:>12}", "working set", "baseline"));
  for (const std::string& instruction : instructions) print(format_text("{:>12}", instruction));
  print("\n");
  for (const StudyRow& row : table.rows) {
    for (const std::string& label : row.labels) print(format_text("{:<{}}", label, label_width));
    print(format_text("{:>12}{:>9.1f} ns", format_size(row.working_set_bytes), row.baseline_ns));
    for (const double slowdown : row.slowdowns) print(format_text("{:>11.2f}x", slowdown));
    print("\n");
  }
}

std::vector<JsonObject> as_json(const std::vector<LineCost>& costs) {
  std::vector<JsonObject> objects;
  for (const LineCost& cost : costs) {
    objects.emplace_back()
        .text("instruction", cost.instruction)
        .decimal("one_line_ns", cost.one_line_ns)
        .decimal("sixteen_lines_ns", cost.sixteen_lines_ns)
        .decimal("same_line_ns", cost.same_line_ns);
  }
  return objects;
}

JsonObject as_json(const Study& study) {
  JsonObject json;
  for (const StudyTable* table : {&study.structures, &study.logging, &study.alongside}) {
    std::vector<JsonObject> rows;
    for (const StudyRow& row : table->rows) {
      JsonObject& object = rows.emplace_back();
      for (std::size_t at = 0; at < row.labels.size(); ++at)
        object.text(table->label_names[at], row.labels[at]);
      JsonObject slowdowns;
      for (std::size_t at = 0; at < row.slowdowns.size(); ++at) {
        slowdowns.decimal(study.instructions[at], row.slowdowns[at]);
      }
      object.number("working_set_bytes", row.working_set_bytes)
          .decimal("baseline_ns", row.baseline_ns)
          .object("slowdown", slowdowns);
    }
    json.objects(table->name, rows);
  }
  return json;
}

}  // namespace

void print_report(const Report& report) {
  const auto row = [](std::string_view label, std::string_view value) {
    print_line("{:<16}{}", label, value);
  };
  row("path", escaped(report.site.path));
  row("file system", escaped(report.site.file_system));
  row("medium", medium_of(report.site));
  row("domain", domain_of(report.site));
  row("write-backs", names_in(report.costs.write_backs));
  row("streams", names_in(report.costs.streams));
  row("trackers", report.has_userfaultfd ? "userfaultfd, compare" : "compare (" + report.tracker_note + ")");
  print_costs(report);
  if (const std::optional<Study>& study = report.study) {
    for (const StudyTable* table : {&study->structures, &study->logging, &study->alongside}) {
      print_table(*table, study->instructions);
    }
  }
  print_line("\nRecommended options: {}", report.advice.options);
  for (const std::string& note : report.advice.notes) print_line("- {}", note);
}

void print_report_as_json(const Report& report) {
  const SyncCost& sync = report.costs.sync;
  JsonObject json;
  json.bytes("path", report.site.path)
      .text("file_system", report.site.file_system)
      .text("medium", medium_of(report.site))
      .text("domain", domain_of(report.site))
      .texts("trackers", trackers_of(report))
      .text("tracker_note", report.tracker_note)
      .text("measured_on", memory_of(report.site))
      .objects("write_backs", as_json(report.costs.write_backs))
      .objects("streams", as_json(report.costs.streams))
      .object("fdatasync", JsonObject()
                               .decimal("block_median_us", sync.block_median_us)
                               .decimal("block_p99_us", sync.block_p99_us)
                               .decimal("mebibyte_median_us", sync.mebibyte_median_us))
      .text("options", report.advice.options)
      .texts("notes", report.advice.notes);
  if (report.study) json.object("study", as_json(*report.study));
  json.print();
}

}  // namespace perdure::cli::probe
