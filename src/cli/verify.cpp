#include <string>

#include "cli/commands.hpp"
#include "cli/support/heap_arguments.hpp"
#include "cli/support/json.hpp"
#include "cli/support/output.hpp"
#include "cli/support/progress.hpp"
#include "cli/text/escape.hpp"

namespace perdure::cli {
namespace {

class Verify final : public Command {
 public:
  void declare(Arguments& arguments) override {
    heap_.declare(arguments);
    arguments.flag("--json", json_, "Report as JSON");
  }

  Exit run() override {
    const VerifyReport report =
        Heap::verify(heap_.path(), heap_.options(Use::read), ProgressLine("Verifying"));
    json_ ? print_as_json(report) : print_as_text(report);
    return report.problems.empty() ? Exit::success : Exit::negative;
  }

 private:
  void print_as_text(const VerifyReport& report) const {
    for (const std::string& problem : report.problems) print_line("{}", printable(problem));
    if (report.problems.empty()) {
      print_line("{} is sound at epoch {}: checked {}, {} and {}", escaped(heap_.path()), report.epoch,
                 format_size(report.checked_bytes), count_of(report.blocks, "block"),
                 count_of(report.containers, "container"));
    } else {
      print_line("{} is damaged: {}", escaped(heap_.path()), count_of(report.problems.size(), "problem"));
    }
  }

  void print_as_json(const VerifyReport& report) const {
    JsonObject()
        .bytes("path", heap_.path())
        .boolean("sound", report.problems.empty())
        .number("epoch", report.epoch)
        .number("checked_bytes", report.checked_bytes)
        .number("blocks", report.blocks)
        .number("containers", report.containers)
        .texts("problems", report.problems)
        .print();
  }

  HeapArguments heap_;
  bool json_ = false;
};

}  // namespace

const CommandEntry verify_command = {"verify", "Check every checksum, the allocator and each container",
                                     make_command<Verify>};

}  // namespace perdure::cli
