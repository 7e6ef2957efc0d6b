#include "cli/support/value_arguments.hpp"

#include <vector>

#include "base/bytes.hpp"
#include "base/error.hpp"
#include "cli/support/input.hpp"
#include "cli/support/json.hpp"
#include "cli/support/output.hpp"

namespace perdure::cli {
namespace {

std::string read_value_file(const std::string& path, std::size_t max_bytes) {
  Input input(path, Input::Passes::one);
  std::string value;
  std::vector<char> piece(64 * kib);
  while (const std::size_t count = input.read(piece)) {
    if (input.size_bytes() > max_bytes || input.position() > max_bytes) {
      fail(ErrorCode::invalid_argument, "{} is longer than a value's limit of {}", input.name(),
           format_size(max_bytes));
    }
    value.append(piece.data(), count);
  }
  return value;
}

}  // namespace

void ValueInput::declare(Arguments& arguments) {
  arguments.positional("VALUE", value_, "Required, unless --value-file is given");
  arguments.option("--value-file", "FILE", file_, "Store this file's bytes; - is standard input");
}

std::string ValueInput::read(const DataArguments& data, std::size_t max_bytes) const {
  if (value_.has_value() == file_.has_value()) {
    fail(ErrorCode::invalid_argument, "put takes either VALUE or --value-file");
  }
  return value_ ? data.bytes("VALUE", *value_) : read_value_file(*file_, max_bytes);
}

void ValueOutput::declare(Arguments& arguments) {
  arguments.flag("--raw", raw_, "Add no newline after the value");
  arguments.flag("--json", json_, "Print the key and the value as JSON");
}

void ValueOutput::validate() const {
  if (raw_ && json_) fail(ErrorCode::invalid_argument, "get takes --raw or --json, not both");
}

void ValueOutput::show(std::string_view key, std::string_view value) const {
  if (json_) {
    JsonObject().bytes("key", key).bytes("value", value).print();
  } else {
    print(value);
    if (!raw_) print("\n");
  }
}

}  // namespace perdure::cli
