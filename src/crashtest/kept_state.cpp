#include "crashtest/kept_state.hpp"

#include "base/error.hpp"
#include "crashtest/scratch.hpp"

namespace perdure::crashtest {

namespace fs = std::filesystem;

fs::path keep_state(const KeptState& state, std::string_view story, const fs::path& parent) {
  fs::path directory = make_unique_directory(parent / "crashtest-failure-");
  std::size_t number = 0;
  for (const auto& [path, snapshot] : state.heaps) {
    sim::write_snapshot(snapshot, directory / format_text("heap-{}", ++number));
    write_text(directory / format_text("heap-{}.path", number), path + "\n");
  }
  write_text(directory / "output", state.output);
  write_text(directory / "trace.txt", story);
  return directory;
}

KeptState load_state(const fs::path& directory) {
  KeptState state;
  for (std::size_t number = 1;; ++number) {
    const fs::path label = directory / format_text("heap-{}.path", number);
    if (!fs::exists(label)) break;
    std::string path = read_text(label);
    if (path.ends_with('\n')) path.pop_back();
    // A final slash would put the saved heap inside its own place.
    if (!path.starts_with('/') || path.ends_with('/')) {
      fail(ErrorCode::invalid_argument, "{} must hold an absolute path with no final slash", label.string());
    }
    state.heaps[path] = sim::read_snapshot(directory / format_text("heap-{}", number));
  }
  if (state.heaps.empty()) {
    fail(ErrorCode::not_found, "{} is not a state that crashtest kept: it has no heap-1.path",
         directory.string());
  }
  state.output = read_text(directory / "output");
  return state;
}

}  // namespace perdure::crashtest
