#include "stream/reading/bell.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "base/bytes.hpp"
#include "base/error.hpp"

namespace perdure::stream {

using std::chrono::milliseconds;

void ring_bell(const std::string& anchor_path) { ::utimensat(AT_FDCWD, anchor_path.c_str(), nullptr, 0); }

Bell::Bell(const std::string& anchor_path)
    : events_([] { return ::inotify_init1(IN_CLOEXEC | IN_NONBLOCK); }) {
  if (events_ && ::inotify_add_watch(events_.get(), anchor_path.c_str(), IN_ATTRIB | IN_CLOSE_WRITE) >= 0)
    return;
  const bool is_limit = errno == EMFILE || errno == ENOSPC;
  fail(ErrorCode::io, "{}: cannot watch for new versions: {}", anchor_path,
       is_limit ? "too many watchers. Raise the limits in /proc/sys/fs/inotify" : describe_errno(errno));
}

bool Bell::sleep(std::optional<Clock::time_point> deadline, int interrupts) {
  constexpr milliseconds last_look{1024};
  constexpr milliseconds longest_sleep = std::chrono::hours(24);
  milliseconds limit = next_look_.value_or(longest_sleep);
  if (deadline) {
    if (Clock::now() >= *deadline) return false;
    limit = std::clamp(std::chrono::ceil<milliseconds>(*deadline - Clock::now()), milliseconds(0), limit);
  }
  std::array<pollfd, 2> sources = {{{events_.get(), POLLIN, 0}, {interrupts, POLLIN, 0}}};
  const int ready = ::poll(sources.data(), sources.size(), static_cast<int>(limit.count()));
  if (ready < 0 && errno != EINTR) fail_system(errno, "a store's reader", "wait");
  if (eventfd_t count = 0; ready < 0 || ::eventfd_read(interrupts, &count) == 0) return false;
  if (ready == 0 && next_look_ == limit) {
    next_look_ = limit < last_look ? std::optional(2 * limit) : std::nullopt;
  }
  // An event on a file has no name after it.
  std::array<std::byte, 64 * sizeof(inotify_event)> events;
  const ssize_t filled = ::read(events_.get(), events.data(), events.size());
  for (ssize_t at = 0; at < filled; at += sizeof(inotify_event)) {
    const auto mask = load_unaligned<std::uint32_t>(events.data() + at + offsetof(inotify_event, mask));
    if ((mask & (IN_CLOSE_WRITE | IN_Q_OVERFLOW)) != 0) next_look_ = milliseconds(1);
  }
  return true;
}

}  // namespace perdure::stream
