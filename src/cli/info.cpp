#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "base/format.hpp"
#include "cli/commands.hpp"
#include "cli/support/heap_arguments.hpp"
#include "cli/support/json.hpp"
#include "cli/support/output.hpp"
#include "cli/text/escape.hpp"
#include "containers/counts.hpp"
#include "heap/access.hpp"
#include "heap/directory.hpp"

namespace perdure::cli {
namespace {

struct Root : RootInfo {
  /// Only for a container.
  std::vector<detail::Count> counts;
};

struct Facts {
  std::string path;
  Stats stats;
  std::uint64_t disk_bytes = 0;
  bool is_member = false;
  std::vector<Root> roots;
};

std::vector<Root> roots_of(Heap& heap) {
  std::vector<Root> roots;
  for (const RootInfo& root : heap.roots()) {
    roots.push_back({root, detail::count_contents(detail::HeapAccess::core(heap), root.name)});
  }
  return roots;
}

std::string_view name_of(Memory memory) { return memory == Memory::watched ? "watched" : "marked"; }

std::string contents_of(const Root& root) {
  std::string text;
  for (const auto& [number, singular, plural] : root.counts) {
    add_to_list(text, format_text("{} {}", number, number == 1 ? singular : plural));
  }
  return text.empty() ? format_size(root.size_bytes) : text;
}

void print_as_text(const Facts& facts) {
  const Stats& stats = facts.stats;
  const auto row = [](std::string_view label, const auto& value) { print_line("{:<16}{}", label, value); };
  row("heap", escaped(facts.path));
  row("uuid", stats.uuid);
  if (facts.is_member) row("member", "yes (only its cluster may change it)");
  row("format", stats.format_version);
  row("engine", stats.engine);
  row("medium", stats.medium);
  row("tracker", stats.tracker + (stats.tracker_note.empty() ? "" : " (" + stats.tracker_note + ")"));
  row("epoch", stats.durable_epoch);
  row("closed cleanly", stats.was_closed_cleanly ? "yes" : "no (a writer has it open, or crashed)");
  row("address", format_text("{:#x} ({})", stats.address, stats.relocatable ? "relocatable" : "fixed"));
  row("allocated", format_size(stats.allocated_bytes));
  row("size", format_size(stats.heap_bytes));
  row("max size", format_size(stats.max_size_bytes));
  row("log", format_size(stats.log_bytes));
  row("on disk", format_size(facts.disk_bytes));
  row("roots", facts.roots.size());
  for (const Root& root : facts.roots) {
    print_line("  {:<13} {}, version {}, {}, {}", escaped(root.name),
               root.type.empty() ? "untyped" : escaped(root.type), root.version, name_of(root.memory),
               contents_of(root));
  }
}

JsonObject as_json(const Root& root) {
  JsonObject json;
  json.bytes("name", root.name)
      .text("type", root.type)
      .number("version", root.version)
      .text("memory", name_of(root.memory))
      .number("size_bytes", root.size_bytes);
  for (const detail::Count& count : root.counts) json.number(count.plural, count.number);
  return json;
}

void print_as_json(const Facts& facts) {
  const Stats& stats = facts.stats;
  std::vector<JsonObject> roots;
  roots.reserve(facts.roots.size());
  for (const Root& root : facts.roots) roots.push_back(as_json(root));
  JsonObject()
      .bytes("path", facts.path)
      .text("uuid", stats.uuid)
      .boolean("member", facts.is_member)
      .number("format_version", stats.format_version)
      .text("engine", stats.engine)
      .text("medium", stats.medium)
      .text("tracker", stats.tracker)
      .text("tracker_note", stats.tracker_note)
      .number("epoch", stats.durable_epoch)
      .boolean("closed_cleanly", stats.was_closed_cleanly)
      .text("address", format_text("{:#x}", stats.address))
      .boolean("relocatable", stats.relocatable)
      .number("allocated_bytes", stats.allocated_bytes)
      .number("heap_bytes", stats.heap_bytes)
      .number("max_size_bytes", stats.max_size_bytes)
      .number("log_bytes", stats.log_bytes)
      .number("disk_bytes", facts.disk_bytes)
      .objects("roots", roots)
      .print();
}

class Info final : public Command {
 public:
  void declare(Arguments& arguments) override {
    heap_.declare(arguments);
    arguments.flag("--json", json_, "Report as JSON");
  }

  Exit run() override {
    Heap heap = heap_.open(Use::read);
    const bool is_member =
        std::filesystem::exists(std::filesystem::path(heap_.path()) / detail::HeapDirectory::member_name);
    const Facts facts{heap_.path(), heap.stats(), disk_bytes_of(heap_.path()), is_member, roots_of(heap)};
    json_ ? print_as_json(facts) : print_as_text(facts);
    return Exit::success;
  }

 private:
  HeapArguments heap_;
  bool json_ = false;
};

}  // namespace

const CommandEntry info_command = {"info", "Describe a heap and its roots", make_command<Info>};

}  // namespace perdure::cli
