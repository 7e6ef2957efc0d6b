#include <optional>
#include <string>

#include "cli/commands.hpp"
#include "cli/support/heap_arguments.hpp"
#include "cli/support/map_arguments.hpp"
#include "cli/support/output.hpp"
#include "cli/support/value_arguments.hpp"

namespace perdure::cli {
namespace {

class Get final : public Command {
 public:
  void declare(Arguments& arguments) override {
    heap_.declare(arguments);
    arguments.positional("KEY", key_, "The exit status is 1 if it is absent");
    map_.declare(arguments);
    data_.declare(arguments);
    output_.declare(arguments);
  }

  Exit run() override {
    output_.validate();
    const std::string key = data_.key("KEY", key_);
    Heap heap = heap_.open(Use::read);
    const auto map = map_.find_to_read(heap, heap_.path());
    const std::optional<std::string> value = map != nullptr ? map->get(key) : std::nullopt;
    if (!value) {
      print_message(map_.describe_missing(heap, key));
      return Exit::negative;
    }
    output_.show(key, *value);
    return Exit::success;
  }

 private:
  HeapArguments heap_;
  MapArguments map_;
  DataArguments data_;
  std::string key_;
  ValueOutput output_;
};

}  // namespace

const CommandEntry get_command = {"get", "Print the value of a key", make_command<Get>};

}  // namespace perdure::cli
