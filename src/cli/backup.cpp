#include <cstdint>
#include <string>

#include "cli/commands.hpp"
#include "cli/support/heap_arguments.hpp"
#include "cli/support/json.hpp"
#include "cli/support/output.hpp"
#include "cli/support/progress.hpp"
#include "cli/text/escape.hpp"

namespace perdure::cli {
namespace {

class Backup final : public Command {
 public:
  void declare(Arguments& arguments) override {
    heap_.declare(arguments);
    arguments.positional("DEST", destination_, "The new heap's directory");
    arguments.flag("--json", json_, "Report as JSON");
  }

  Exit run() override {
    Heap heap = heap_.open(Use::read);
    heap.backup(destination_, ProgressLine("Copying"));
    const std::uint64_t epoch = heap.stats().durable_epoch;
    const std::uint64_t disk_bytes = disk_bytes_of(destination_);
    if (json_) {
      JsonObject()
          .bytes("path", heap_.path())
          .bytes("destination", destination_)
          .number("epoch", epoch)
          .number("disk_bytes", disk_bytes)
          .print();
    } else {
      print_line("Copied epoch {} of {} to {} ({} on disk)", epoch, escaped(heap_.path()),
                 escaped(destination_), format_size(disk_bytes));
    }
    return Exit::success;
  }

 private:
  HeapArguments heap_;
  std::string destination_;
  bool json_ = false;
};

}  // namespace

const CommandEntry backup_command = {"backup", "Copy a heap, also while a program writes to it",
                                     make_command<Backup>};

}  // namespace perdure::cli
