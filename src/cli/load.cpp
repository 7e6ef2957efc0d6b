#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "base/error.hpp"
#include "cli/commands.hpp"
#include "cli/support/heap_arguments.hpp"
#include "cli/support/input.hpp"
#include "cli/support/json.hpp"
#include "cli/support/map_arguments.hpp"
#include "cli/support/output.hpp"
#include "cli/support/progress.hpp"
#include "cli/text/records.hpp"

namespace perdure::cli {
namespace {

/// One pass over the input. Returns how many records it holds.
std::uint64_t for_each_record(Input& input, RecordReader::Values values, ProgressLine& progress,
                              detail::FunctionRef<void(const RecordReader&)> visit) {
  std::uint64_t records = 0;
  const auto source = [&](std::span<char> into) {
    progress(input.size_bytes() != 0 ? input.position() : records, input.size_bytes());
    return input.read(into);
  };
  for (RecordReader reader(input.name(), source, values); reader.next(); ++records) visit(reader);
  return records;
}

class Load final : public Command {
 public:
  void declare(Arguments& arguments) override {
    heap_.declare(arguments);
    arguments.positional("FILE", file_, "Standard input if left out, or -");
    map_.declare(arguments);
    arguments.flag("--json", json_, "Report as JSON");
  }

  Exit run() override {
    static_cast<void>(heap_.options(Use::create));  // Refuses bad ones before the long read.
    Input input(file_.value_or("-"), Input::Passes::two);
    ProgressLine progress("Checking records", /*wanted=*/!input.is_terminal());
    check(input, progress);
    input.rewind();
    progress.start("Opening the heap");
    heap_.commit(Use::create, [&](Heap& heap) {
      progress.start("Loading");
      store(input, progress, *map_.find_or_create(heap, heap_.path()));
      progress.start("Writing to disk");
    });
    progress.clear();
    report(input);
    return Exit::success;
  }

 private:
  // Before the heap is opened, so that bad input neither creates it nor keeps other writers waiting.
  void check(Input& input, ProgressLine& progress) {
    records_ = for_each_record(input, RecordReader::Values::check_only, progress, [&](const auto& record) {
      // A dump has the empty key on its first line. Further down, it is likely a spreadsheet's empty row.
      if (record.is_bare_tab() && record.line() > 1 && !empty_row_) empty_row_ = record.line();
      const std::string_view key = record.key();
      if (key.size() >= 2 && key.starts_with('"') && key.ends_with('"')) ++quoted_keys_;
    });
  }

  void store(Input& input, ProgressLine& progress, AnyMap& map) {
    const std::uint64_t stored =
        for_each_record(input, RecordReader::Values::keep, progress, [&](const auto& record) {
          if (map.put(record.key(), record.value())) ++new_keys_;
        });
    if (stored != records_ || input.position() != input.size_bytes()) {
      fail(ErrorCode::io, "{} changed while it was being read. Nothing was loaded", input.name());
    }
  }

  void report(const Input& input) const {
    if (empty_row_) {
      print_message(format_text("{}, line {}: a tab alone was stored as the empty key with an empty value",
                                input.name(), *empty_row_));
    }
    if (quoted_keys_ > 0 && quoted_keys_ == records_) {
      print_message(
          format_text("{}: every key is in quotes, which were stored as part of the data. To leave them out, "
                      "export it unquoted",
                      input.name()));
    }
    if (json_) {
      JsonObject().number("records", records_).number("new_keys", new_keys_).print();
    } else {
      print_line("Loaded {} ({})", count_of(records_, "record"), count_of(new_keys_, "new key"));
    }
  }

  HeapArguments heap_;
  MapArguments map_;
  std::optional<std::string> file_;
  bool json_ = false;
  std::uint64_t records_ = 0;
  std::uint64_t new_keys_ = 0;
  std::uint64_t quoted_keys_ = 0;
  std::optional<std::uint64_t> empty_row_;
};

}  // namespace

const CommandEntry load_command = {"load", "Store KEY<TAB>VALUE lines: all of them, or none",
                                   make_command<Load>};

}  // namespace perdure::cli
