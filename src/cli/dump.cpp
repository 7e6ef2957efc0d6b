#include <cstdint>
#include <string_view>

#include "cli/commands.hpp"
#include "cli/support/heap_arguments.hpp"
#include "cli/support/map_arguments.hpp"
#include "cli/support/output.hpp"
#include "cli/support/progress.hpp"
#include "cli/text/records.hpp"

namespace perdure::cli {
namespace {

class Dump final : public Command {
 public:
  void declare(Arguments& arguments) override {
    heap_.declare(arguments);
    map_.declare(arguments);
  }

  Exit run() override {
    Heap heap = heap_.open(Use::read);
    const auto map = map_.find_to_read(heap, heap_.path());
    if (map == nullptr) return Exit::success;

    ProgressLine progress("Dumping", /*wanted=*/output_is_file());
    const std::uint64_t total = map->size();
    std::uint64_t done = 0;
    map->scan({}, Order::ascending, [&](std::string_view key, std::string_view value) {
      write_record(key, value, [](std::string_view piece) { print(piece); });
      progress(++done, total);
      return true;
    });
    return Exit::success;
  }

 private:
  HeapArguments heap_;
  MapArguments map_;
};

}  // namespace

const CommandEntry dump_command = {"dump", "Print a whole map in key order, as load reads it",
                                   make_command<Dump>};

}  // namespace perdure::cli
