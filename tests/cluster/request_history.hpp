#pragma once

#include <perdure/replica/map.hpp>

#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "support/process.hpp"

namespace perdure::testing {

/// The checker's verdict on a history. checker/history.go gives the format.
ProcessResult check_history(const std::string& text, const std::string& timeout = "60s");

/// Values go by short names. This one stands for an absent key.
inline constexpr const char* no_value = "-";

/// A request as the checker sees it.
struct MapRequest {
  enum class Verb { get, put, erase, cas };

  Verb verb = Verb::get;
  std::string key;
  std::string value{};
  std::string expected{};
};

/// What all clients of one cluster asked, and what they were told. Any thread may call it.
class RequestHistory {
 public:
  /// The name of a value that is like no other, and about this long.
  std::string new_value(std::size_t size_bytes = 0);

  [[nodiscard]] std::string text() const;
  [[nodiscard]] std::set<std::string> keys() const;
  [[nodiscard]] std::int64_t now_ns() const;

  std::atomic<std::uint64_t> answered = 0;
  std::atomic<std::uint64_t> answered_updates = 0;
  std::atomic<std::uint64_t> unanswered_updates = 0;

 private:
  friend class RecordingClient;

  struct Line {
    MapRequest request;
    std::int64_t start_ns = 0;
    std::optional<std::int64_t> end_ns;
    std::optional<std::string> result;
  };

  const std::chrono::steady_clock::time_point origin_ = std::chrono::steady_clock::now();
  std::atomic<std::uint64_t> values_ = 0;
  mutable std::mutex mutex_;
  std::vector<Line> lines_;
};

/// A `MapClient` whose requests all go into a history.
class RecordingClient {
 public:
  RecordingClient(RequestHistory& history, replica::ClientOptions options);

  /// Sends them in one pipeline. Returns each one's result as the history spells it, or nothing if the
  /// cluster was unavailable. Any other failure is thrown.
  std::vector<std::optional<std::string>> run_all(const std::vector<MapRequest>& requests);
  std::optional<std::string> run(const MapRequest& request) { return run_all({request}).front(); }

  /// Whether an update of this client may still take effect.
  [[nodiscard]] bool is_in_doubt() const { return !doubtful_lines_.empty(); }

 private:
  void send(const MapRequest& request);
  std::optional<std::string> receive(const MapRequest& request);
  void record(const MapRequest& request, std::int64_t start_ns, const std::optional<std::string>& result);

  RequestHistory& history_;
  replica::MapClient client_;
  std::vector<std::size_t> doubtful_lines_;
};

}  // namespace perdure::testing
