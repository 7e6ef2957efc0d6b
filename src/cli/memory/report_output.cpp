#include "cli/memory/report_output.hpp"

#include "base/format.hpp"
#include "cli/document/figures.hpp"
#include "cli/support/output.hpp"

namespace perdure::cli {
namespace {

std::string_view name_of_ending(const trace::Outline& outline) {
  constexpr std::array<std::string_view, 4> kinds = {"exited", "killed", "replaced", "lost"};
  return outline.end ? kinds.at(static_cast<std::size_t>(outline.end->kind)) : "cut_off";
}

std::string describe_ending(const trace::Outline& outline) {
  using Kind = trace::End::Kind;
  if (outline.end && outline.end->kind == Kind::exited)
    return format_text("exit status {}", outline.end->number);
  if (outline.end && outline.end->kind == Kind::killed) return format_text("signal {}", outline.end->number);
  return "not in the trace";
}

std::string_view name_of_filter(const trace::Outline& outline) {
  return trace::filter_names.at(static_cast<std::size_t>(outline.start.filter));
}

}  // namespace

void ReportOutput::declare(Arguments& arguments) {
  arguments.flag("--json", json_, "Print JSON in place of tables");
  arguments.option("--html", "FILE", page_path_, "Also write one page with plots, which needs no other file");
}

void ReportOutput::prepare() {
  if (page_path_) page_.emplace(*page_path_, "an HTML page", html_signature);
}

void ReportOutput::show(const Document& document, const JsonObject& json) {
  for (const std::string& warning : document.warnings) print_message("warning: " + warning);
  if (page_) page_->write(bytes_of_text(as_html(document)));
  json_ ? json.print() : print(as_plain_text(document));
}

DocumentTable describe_trace(const std::string& path, const trace::Outline& outline) {
  std::string command;
  for (const std::string& word : outline.start.command) add_to_list(command, word, " ");
  return {{{"", true}, {"", true}},
          {{"Trace", format_text("{} ({})", path, format_size(outline.read_bytes))},
           {"Command", command},
           {"Ending", describe_ending(outline)},
           {"Areas", std::string(name_of_filter(outline))},
           {"Instructions", with_commas(outline.instructions)}}};
}

JsonObject json_of_trace(const std::string& path, const trace::Outline& outline) {
  JsonObject json;
  json.bytes("path", path)
      .number("size_bytes", outline.read_bytes)
      .texts("command", outline.start.command)
      .text("only", name_of_filter(outline))
      .number("instructions", outline.instructions)
      .text("ending", name_of_ending(outline))
      .texts("warnings", trace::describe_gaps(outline));
  if (!outline.end) return json;
  if (outline.end->kind == trace::End::Kind::exited) json.number("status", outline.end->number);
  if (outline.end->kind == trace::End::Kind::killed) json.number("signal", outline.end->number);
  json.number("filtered_accesses", outline.end->filtered_count);
  return json;
}

}  // namespace perdure::cli
