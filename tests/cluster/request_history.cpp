#include "cluster/request_history.hpp"

#include <charconv>
#include <utility>

#include "base/format.hpp"

namespace perdure::testing {
namespace {

using Verb = MapRequest::Verb;

/// The value called `NUMBER+SIZE` is that name and a space, repeated up to the size.
std::optional<std::string> value_named(std::string_view name) {
  if (name == no_value) return std::nullopt;
  const std::string_view digits = name.substr(name.find('+') + 1);
  std::size_t size_bytes = 0;
  std::from_chars(digits.data(), digits.data() + digits.size(), size_bytes);
  size_bytes = std::clamp(size_bytes, name.size() + 1, replica::MapService::max_value_bytes);
  std::string value = std::string(name) + ' ';
  while (value.size() < size_bytes) value += value;
  value.resize(size_bytes);
  return value;
}

/// Nobody puts a value called "damaged", so the checker rejects a read of it.
std::string name_of_value(std::string_view value) {
  const std::string_view name = value.substr(0, value.find(' '));
  return !name.empty() && value_named(name) == value ? std::string(name) : "damaged";
}

std::string spelling_of(const MapRequest& request) {
  if (request.verb == Verb::put) return "put " + request.value;
  if (request.verb == Verb::cas) return "cas " + request.expected + " " + request.value;
  return request.verb == Verb::get ? "get" : "erase";
}

}  // namespace

ProcessResult check_history(const std::string& text, const std::string& timeout) {
  return run_process({PERDURE_CHECK_HISTORY, "-timeout", timeout}, {.input = text});
}

std::string RequestHistory::new_value(std::size_t size_bytes) {
  return format_text("{}+{}", ++values_, size_bytes);
}

std::string RequestHistory::text() const {
  const std::lock_guard lock(mutex_);
  std::string text;
  for (const Line& line : lines_) {
    text += format_text("{} {} {} {} -> {}\n", line.start_ns,
                        line.end_ns ? std::to_string(*line.end_ns) : "never", line.request.key,
                        spelling_of(line.request), line.result.value_or("?"));
  }
  return text;
}

std::set<std::string> RequestHistory::keys() const {
  const std::lock_guard lock(mutex_);
  std::set<std::string> keys;
  for (const Line& line : lines_) keys.insert(line.request.key);
  return keys;
}

std::int64_t RequestHistory::now_ns() const {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now() - origin_).count();
}

RecordingClient::RecordingClient(RequestHistory& history, replica::ClientOptions options)
    : history_(history), client_(std::move(options)) {}

std::vector<std::optional<std::string>> RecordingClient::run_all(const std::vector<MapRequest>& requests) {
  const std::int64_t start_ns = history_.now_ns();
  for (const MapRequest& request : requests) send(request);
  std::vector<std::optional<std::string>> results;
  for (const MapRequest& request : requests)
    record(request, start_ns, results.emplace_back(receive(request)));
  return results;
}

void RecordingClient::send(const MapRequest& request) {
  switch (request.verb) {
    case Verb::get:
      return client_.send_get(request.key);
    case Verb::put:
      return client_.send_put(request.key, value_named(request.value).value());
    case Verb::erase:
      return client_.send_erase(request.key);
    case Verb::cas:
      return client_.send_compare_and_swap(request.key, value_named(request.expected),
                                           value_named(request.value));
  }
}

std::optional<std::string> RecordingClient::receive(const MapRequest& request) {
  try {
    const replica::MapReply reply = client_.receive();
    if (request.verb != Verb::get) return reply.result ? "true" : "false";
    return reply.result ? name_of_value(reply.value) : no_value;
  } catch (const Error& error) {
    if (error.code() != ErrorCode::unavailable) throw;
    return std::nullopt;
  }
}

void RecordingClient::record(const MapRequest& request, std::int64_t start_ns,
                             const std::optional<std::string>& result) {
  const std::int64_t end_ns = history_.now_ns();
  const bool is_update = request.verb != Verb::get;
  const std::lock_guard lock(history_.mutex_);
  std::vector<RequestHistory::Line>& lines = history_.lines_;
  if (result) {
    lines.push_back({request, start_ns, end_ns, result});
    ++history_.answered;
    if (!is_update) return;
    ++history_.answered_updates;
    // The client promises that a failed update never takes effect after a later one. Hold it to that.
    for (const std::size_t line : std::exchange(doubtful_lines_, {})) lines[line].end_ns = end_ns;
  } else if (is_update) {
    doubtful_lines_.push_back(lines.size());
    lines.push_back({request, start_ns, std::nullopt, std::nullopt});
    ++history_.unanswered_updates;
  }
}

}  // namespace perdure::testing
