#include <cstdint>
#include <limits>
#include <optional>
#include <string>

#include "cli/commands.hpp"
#include "cli/support/heap_arguments.hpp"
#include "cli/support/json.hpp"
#include "cli/support/key_range.hpp"
#include "cli/support/map_arguments.hpp"
#include "cli/support/output.hpp"
#include "cli/text/records.hpp"

namespace perdure::cli {
namespace {

class Scan final : public Command {
 public:
  void declare(Arguments& arguments) override {
    heap_.declare(arguments);
    map_.declare(arguments);
    arguments.option("--from", "KEY", from_, "Only keys from this one up");
    arguments.option("--to", "KEY", to_, "Only keys below this one");
    arguments.option("--prefix", "TEXT", prefix_, "Only keys that start with this");
    arguments.option("--limit", "N", limit_, "Stop after this many");
    arguments.flag("--reverse", reverse_, "Go through the same keys from the highest down");
    data_.declare(arguments);
    arguments.flag("--json", json_, "Print a JSON array");
  }

  Exit run() override {
    KeyRange range{data_.key("--from", from_), std::nullopt};
    if (to_) range.to = data_.key("--to", *to_);
    range.narrow_to(data_.key("--prefix", prefix_));

    Heap heap = heap_.open(Use::read);
    const auto map = map_.find_to_read(heap, heap_.path());
    const auto visit = [this](std::string_view key, std::string_view value) {
      print_record(key, value);
      return ++printed_ < limit_;
    };
    if (map != nullptr && limit_ > 0)
      map->scan(range, reverse_ ? Order::descending : Order::ascending, visit);
    if (json_) print(printed_ == 0 ? "[]\n" : "\n]\n");
    return Exit::success;
  }

 private:
  void print_record(std::string_view key, std::string_view value) const {
    if (json_) {
      print(printed_ == 0 ? "[\n  " : ",\n  ");
      print(JsonObject().bytes("key", key).bytes("value", value).on_one_line());
    } else {
      write_record(key, value, [](std::string_view piece) { print(piece); });
    }
  }

  HeapArguments heap_;
  MapArguments map_;
  DataArguments data_;
  std::string from_;
  std::optional<std::string> to_;
  std::string prefix_;
  std::uint64_t limit_ = std::numeric_limits<std::uint64_t>::max();
  bool reverse_ = false;
  bool json_ = false;
  std::uint64_t printed_ = 0;
};

}  // namespace

const CommandEntry scan_command = {"scan", "Print a range of keys and their values", make_command<Scan>};

}  // namespace perdure::cli
