#include <optional>
#include <string>
#include <vector>

#include "base/bytes.hpp"
#include "base/error.hpp"
#include "cli/commands.hpp"
#include "cli/support/heap_arguments.hpp"
#include "cli/support/input.hpp"
#include "cli/support/map_arguments.hpp"

namespace perdure::cli {
namespace {

std::string read_value_file(const std::string& path) {
  Input input(path, Input::Passes::one);
  std::string value;
  std::vector<char> piece(64 * kib);
  while (const std::size_t count = input.read(piece)) {
    if (input.size_bytes() > Map::max_value_bytes || input.position() > Map::max_value_bytes) {
      fail(ErrorCode::invalid_argument, "{} is longer than a value's limit of {}", input.name(),
           format_size(Map::max_value_bytes));
    }
    value.append(piece.data(), count);
  }
  return value;
}

class Put final : public Command {
 public:
  void declare(Arguments& arguments) override {
    heap_.declare(arguments);
    arguments.positional("KEY", key_, "Up to 64 KiB");
    arguments.positional("VALUE", value_, "Required, unless --value-file is given");
    arguments.option("--value-file", "FILE", value_file_, "Store this file's bytes; - is standard input");
    map_.declare(arguments);
    data_.declare(arguments);
  }

  Exit run() override {
    if (value_.has_value() == value_file_.has_value()) {
      fail(ErrorCode::invalid_argument, "put takes either VALUE or --value-file. See 'perdure put --help'");
    }
    const std::string key = data_.key("KEY", key_);
    const std::string value = value_ ? data_.bytes("VALUE", *value_) : read_value_file(*value_file_);
    heap_.commit(Use::create, [&](Heap& heap) { map_.find_or_create(heap, heap_.path())->put(key, value); });
    return Exit::success;
  }

 private:
  HeapArguments heap_;
  MapArguments map_;
  DataArguments data_;
  std::string key_;
  std::optional<std::string> value_;
  std::optional<std::string> value_file_;
};

}  // namespace

const CommandEntry put_command = {"put", "Store a value under a key", make_command<Put>};

}  // namespace perdure::cli
