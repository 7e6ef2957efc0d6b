#include <cstdint>

#include "cli/commands.hpp"
#include "cli/support/heap_arguments.hpp"
#include "cli/support/json.hpp"
#include "cli/support/output.hpp"
#include "cli/support/progress.hpp"
#include "cli/text/escape.hpp"

namespace perdure::cli {
namespace {

class Compact final : public Command {
 public:
  void declare(Arguments& arguments) override {
    heap_.declare(arguments);
    arguments.flag("--json", json_, "Report as JSON");
  }

  Exit run() override {
    Heap heap = heap_.open(Use::upkeep);
    const std::uint64_t before_bytes = disk_bytes_of(heap_.path());
    heap.compact(ProgressLine("Compacting"));
    heap.close();
    const std::uint64_t after_bytes = disk_bytes_of(heap_.path());
    if (json_) {
      JsonObject()
          .bytes("path", heap_.path())
          .number("disk_bytes_before", before_bytes)
          .number("disk_bytes", after_bytes)
          .print();
    } else {
      print_line("Compacted {} from {} to {} on disk", escaped(heap_.path()), format_size(before_bytes),
                 format_size(after_bytes));
    }
    return Exit::success;
  }

 private:
  HeapArguments heap_;
  bool json_ = false;
};

}  // namespace

const CommandEntry compact_command = {"compact", "Fold the log into the image, and give free disk space back",
                                      make_command<Compact>};

}  // namespace perdure::cli
