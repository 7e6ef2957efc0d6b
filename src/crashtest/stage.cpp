#include "crashtest/stage.hpp"

#include <cerrno>
#include <cstdio>
#include <filesystem>

#include "base/error.hpp"
#include "crashtest/shell.hpp"

namespace perdure::crashtest {
namespace {

namespace fs = std::filesystem;

std::string saved_path(const std::string& path) { return path + std::string(Stage::saved_suffix); }

}  // namespace

// Delegating makes the destructor run if a later heap cannot be moved.
Stage::Stage(const std::vector<std::string>& paths) : Stage() {
  for (const std::string& path : paths) set_aside(path);
}

Stage::~Stage() {
  while (!places_.empty()) {
    try {
      restore();
    } catch (const std::exception&) {
      places_.pop_back();  // That heap stays under its other name, where the next crash test points it out.
    }
  }
}

void Stage::set_aside(const std::string& path) {
  const std::string saved = saved_path(path);
  if (fs::exists(fs::symlink_status(saved))) {
    fail(ErrorCode::already_exists,
         "{} exists: another crash test is using this heap, or one was killed. If so, that is the real heap, "
         "and this puts it back: rm -rf {} && mv {} {}",
         saved, shell_quote(path), shell_quote(saved), shell_quote(path));
  }
  const bool is_saved = std::rename(path.c_str(), saved.c_str()) == 0;
  if (!is_saved && errno != ENOENT)
    fail_system(errno, path, "move the heap aside to make room for crash states");
  places_.push_back({path, is_saved});
}

void Stage::put(const CrashState& state) const {
  for (const Place& place : places_) fs::remove_all(place.path);
  for (const Place& place : places_) sim::write_snapshot(state.at(place.path), place.path);
}

void Stage::restore() {
  for (; !places_.empty(); places_.pop_back()) {
    const Place& place = places_.back();
    const std::string saved = saved_path(place.path);
    std::error_code error;
    fs::remove_all(place.path, error);
    if (place.is_saved && std::rename(saved.c_str(), place.path.c_str()) != 0) {
      fail_system(errno, saved, "move the real heap back");
    }
    if (error) fail_system(error.value(), place.path, "remove the last crash state");
  }
}

}  // namespace perdure::crashtest
