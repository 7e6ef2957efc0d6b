#include "support/crashed_heap.hpp"

#include <cstring>

#include "medium/medium.hpp"

namespace perdure::testing {
namespace {

namespace fs = std::filesystem;

constexpr const char* in_place_name = "heap";

void overwrite_in_place_file(const fs::path& directory, const sim::FileSnapshot& content) {
  const auto file = open_unrecorded_medium(directory, {})->open_or_create(in_place_name);
  file->resize(content.size_bytes);
  sim::DirectorySnapshot old = sim::read_snapshot(directory);
  for (auto& [offset, bytes] : old.value().at(in_place_name).extents) {
    std::memset(bytes.data(), 0, bytes.size());
    file->write(offset, bytes);
  }
  for (const auto& [offset, bytes] : content.extents) file->write(offset, bytes);
}

}  // namespace

fs::path put_crashed_heap(const sim::DirectorySnapshot& state, const fs::path& scratch) {
  fs::path path = scratch / "heap";
  const fs::path spare = scratch / "spare";
  fs::create_directory(spare);
  if (fs::exists(path / in_place_name)) fs::rename(path / in_place_name, spare / in_place_name);
  fs::remove_all(path);
  if (!state || !state->contains(in_place_name) || fs::is_empty(spare)) {
    sim::write_snapshot(state, path);
    return path;
  }
  overwrite_in_place_file(spare, state->at(in_place_name));
  sim::DirectorySnapshot rest(std::in_place);
  for (const auto& file : *state) {
    if (file.first != in_place_name) rest->insert(file);
  }
  sim::write_snapshot(rest, path);
  fs::rename(spare / in_place_name, path / in_place_name);
  return path;
}

}  // namespace perdure::testing
