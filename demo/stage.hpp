#pragma once

// What both demos need around their story: a directory, a way to be stopped, and numbers to show.

#include <atomic>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <string>
#include <system_error>

namespace demo {

namespace fs = std::filesystem;
using Clock = std::chrono::steady_clock;

inline std::atomic<int> stop_signal = 0;

/// A signal then only sets `stop_signal`, so that the demo can clean up.
inline void catch_stop_signals() {
  for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGPIPE}) {
    std::signal(number, [](int received) { stop_signal = received; });
  }
}

/// A new, empty directory, so that the demo never touches what was there.
class HeapDirectory {
 public:
  HeapDirectory(const fs::path& parent, bool keep) : keep_(keep) {
    fs::create_directories(parent);
    std::string name = parent / "perdure-demo-XXXXXX";
    if (::mkdtemp(name.data()) == nullptr) {
      throw std::system_error(errno, std::generic_category(), "cannot make a heap in " + parent.string());
    }
    path_ = name;
  }
  HeapDirectory(const HeapDirectory&) = delete;
  HeapDirectory& operator=(const HeapDirectory&) = delete;
  ~HeapDirectory() {
    std::error_code ignored;
    if (!keep_) fs::remove_all(path_, ignored);
  }

  [[nodiscard]] const fs::path& path() const { return path_; }

 private:
  fs::path path_;
  bool keep_;
};

/// 1234567 as "1,234,567".
template <class Number>
std::string grouped(Number number) {
  std::string text = std::to_string(static_cast<std::int64_t>(number));
  const std::size_t sign = text.starts_with('-') ? 1 : 0;
  for (std::size_t end = text.size(); end > sign + 3; end -= 3) text.insert(end - 3, 1, ',');
  return text;
}

inline double milliseconds_since(Clock::time_point start) {
  return std::chrono::duration<double, std::milli>(Clock::now() - start).count();
}

}  // namespace demo
