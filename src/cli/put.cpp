#include <string>

#include "cli/commands.hpp"
#include "cli/support/heap_arguments.hpp"
#include "cli/support/map_arguments.hpp"
#include "cli/support/value_arguments.hpp"

namespace perdure::cli {
namespace {

class Put final : public Command {
 public:
  void declare(Arguments& arguments) override {
    heap_.declare(arguments);
    arguments.positional("KEY", key_, "Up to 64 KiB");
    value_.declare(arguments);
    map_.declare(arguments);
    data_.declare(arguments);
  }

  Exit run() override {
    const std::string key = data_.key("KEY", key_);
    const std::string value = value_.read(data_, Map::max_value_bytes);
    heap_.commit(Use::create, [&](Heap& heap) { map_.find_or_create(heap, heap_.path())->put(key, value); });
    return Exit::success;
  }

 private:
  HeapArguments heap_;
  MapArguments map_;
  DataArguments data_;
  std::string key_;
  ValueInput value_;
};

}  // namespace

const CommandEntry put_command = {"put", "Store a value under a key", make_command<Put>};

}  // namespace perdure::cli
