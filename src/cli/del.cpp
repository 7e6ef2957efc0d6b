#include <string>

#include "cli/commands.hpp"
#include "cli/support/heap_arguments.hpp"
#include "cli/support/map_arguments.hpp"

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
    bool existed = false;
    heap_.commit(Use::change, [&](Heap& heap) {
      Map* const map = map_.find(heap);
      existed = map != nullptr && map->erase(key);
    });
    if (existed) return Exit::success;
    map_.report_missing(key);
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
