#include <optional>
#include <string>

#include "cli/commands.hpp"
#include "cli/support/heap_arguments.hpp"
#include "cli/support/map_arguments.hpp"
#include "cli/support/output.hpp"

namespace perdure::cli {
namespace {

class Del final : public Command {
 public:
  void declare(Arguments& arguments) override {
    heap_.declare(arguments);
    arguments.positional("KEY", key_, "The exit status is 1 if it is absent");
    map_.declare(arguments);
    data_.declare(arguments);
  }

  Exit run() override {
    const std::string key = data_.key("KEY", key_);
    std::optional<std::string> complaint;
    heap_.commit(Use::change, [&](Heap& heap) {
      const auto map = map_.find_to_change(heap, heap_.path());
      if (map == nullptr || !map->erase(key)) complaint = map_.describe_missing(heap, key);
    });
    if (!complaint) return Exit::success;
    print_message(*complaint);
    return Exit::negative;
  }

 private:
  HeapArguments heap_;
  MapArguments map_;
  DataArguments data_;
  std::string key_;
};

}  // namespace

const CommandEntry del_command = {"del", "Remove a key", make_command<Del>};

}  // namespace perdure::cli
