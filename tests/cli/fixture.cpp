#include "fixture.hpp"

#include <perdure/heap.hpp>
#include <perdure/map.hpp>

#include <fstream>
#include <sstream>

namespace perdure::testing {

using ::testing::_;
using ::testing::AllOf;
using ::testing::FieldsAre;
using ::testing::HasSubstr;
using ::testing::Matcher;
using ::testing::StartsWith;

const char* const perdure_program = PERDURE_PROGRAM;
const char* const perdure_version = PERDURE_VERSION;

Matcher<ProcessResult> prints(const Matcher<const std::string&>& out) { return FieldsAre(0, out, ""); }
Matcher<ProcessResult> succeeds() { return prints(_); }
Matcher<ProcessResult> is_refused(const std::string& text) {
  return FieldsAre(2, "", AllOf(StartsWith("perdure: "), HasSubstr(text)));
}
Matcher<ProcessResult> answers_no() { return FieldsAre(1, "", _); }

ProcessResult CommandTest::perdure(std::vector<std::string> arguments, const std::string& input) const {
  arguments.insert(arguments.begin(), perdure_program);
  return run_process(arguments, {.input = input, .directory = directory_.path()});
}

std::vector<std::string> CommandTest::shell_command(const std::string& script) const {
  return {"sh", "-c", R"(cd "$1" && PATH="${0%/*}:$PATH" || exit; )" + script, perdure_program,
          directory_.path()};
}

ProcessResult CommandTest::shell(const std::string& script, const std::string& input) const {
  return run_process(shell_command(script), {.input = input});
}

void CommandTest::write_file(std::string_view name, std::string_view content) const {
  std::ofstream(directory_ / name, std::ios::binary) << content;
}

Records CommandTest::files_of(std::string_view heap) const {
  Records files;
  for (const auto& entry : std::filesystem::directory_iterator(directory_ / heap)) {
    std::ostringstream content;
    content << std::ifstream(entry.path(), std::ios::binary).rdbuf();
    files[entry.path().filename()] = content.str();
  }
  return files;
}

void CommandTest::store(const Records& records, std::string_view map) const {
  Heap heap = Heap::open(heap_path_);
  Map& root = heap.root<Map>(map);
  for (const auto& [key, value] : records) root.put(key, value);
  heap.close();
}

Records CommandTest::stored(std::string_view map, std::string_view heap) const {
  Heap reader = Heap::open(directory_ / heap, "readonly");
  Records records;
  if (const Map* const root = reader.find<Map>(map)) {
    root->scan("", [&](std::string_view key, std::string_view value) {
      records.emplace(key, value);
      return true;
    });
  }
  return records;
}

Records numbered_records(int count, std::size_t value_bytes) {
  Records records;
  for (int number = 0; number < count; ++number) {
    std::string value = std::to_string(number);
    value.resize(value_bytes, '.');
    records["key" + std::to_string(number)] = value;
  }
  return records;
}

std::string as_lines(const Records& records) {
  std::string text;
  for (const auto& [key, value] : records) text.append(key).append("\t").append(value).append("\n");
  return text;
}

std::string every_byte() {
  std::string bytes;
  for (int byte = 0; byte < 256; ++byte) bytes.push_back(static_cast<char>(byte));
  return bytes;
}

}  // namespace perdure::testing
