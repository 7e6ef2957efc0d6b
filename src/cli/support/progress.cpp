#include "cli/support/progress.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "cli/support/output.hpp"

namespace perdure::cli {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::chrono::milliseconds first_draw_delay{300};
constexpr std::chrono::milliseconds redraw_interval{100};
constexpr std::size_t bar_columns = 25;
constexpr std::string_view wipe_line = "\r\x1b[K";

bool terminal_can_redraw() {
  const char* const kind = std::getenv("TERM");
  return ::isatty(STDERR_FILENO) == 1 && (kind == nullptr || std::string_view(kind) != "dumb");
}

std::string bar(std::uint64_t done, std::uint64_t total) {
  const double fraction = static_cast<double>(std::min(done, total)) / static_cast<double>(total);
  const std::string filled(static_cast<std::size_t>(fraction * bar_columns), '#');
  return format_text("[{:<{}}] {}%", filled, bar_columns, static_cast<int>(fraction * 100));
}

}  // namespace

ProgressLine::ProgressLine(std::string_view activity, bool wanted)
    : activity_(activity),
      enabled_(wanted && terminal_can_redraw()),
      next_draw_(Clock::now() + first_draw_delay) {}

ProgressLine::~ProgressLine() { clear(); }

void ProgressLine::start(std::string_view activity) {
  activity_ = activity;
  if (drawn_) draw("...");
}

void ProgressLine::clear() {
  if (drawn_) static_cast<void>(write_all(STDERR_FILENO, wipe_line));
  drawn_ = false;
}

void ProgressLine::update(std::uint64_t done, std::uint64_t total) {
  const Clock::time_point now = Clock::now();
  if (now < next_draw_) return;
  next_draw_ = now + redraw_interval;
  draw(total == 0 ? std::to_string(done) : bar(done, total));
}

void ProgressLine::draw(std::string_view amount) {
  drawn_ = true;
  enabled_ = write_all(STDERR_FILENO, format_text("{}{} {}", wipe_line, activity_, amount)) == 0;
}

}  // namespace perdure::cli
