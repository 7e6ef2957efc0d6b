#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "support/client.hpp"

namespace perdure::testing {

/// What clients have asked of a server, and what its replies have promised them.
///
/// Each key has one writer, and goes through numbered versions. Version 0 is "absent". A reply that shows
/// a version, to any client, promises that the key will never be found at an earlier one.
class Promises {
 public:
  using Value = std::optional<std::string>;
  using Lookup = std::function<Value(const std::string& key)>;
  static constexpr unsigned writer_count = 4;

  /// `on_event` is told the new number of events, before the request is sent or after the reply came.
  explicit Promises(std::function<void(std::uint64_t)> on_event = [](std::uint64_t /*count*/) {})
      : on_event_(std::move(on_event)) {}

  /// Sends seeded batches of writes to this writer's keys and reads of all keys, and checks each reply.
  /// Returns early if the server closes the connection.
  void run_writer(Client client, unsigned writer, std::uint64_t seed, std::uint64_t batch_count);

  [[nodiscard]] std::uint64_t event_count() const;

  /// Names a key that `lookup` finds at a version which the first `event_count` events rule out.
  [[nodiscard]] std::optional<std::string> find_broken(std::uint64_t event_count, const Lookup& lookup) const;

 private:
  struct Event {
    std::string key;
    std::size_t version;
    bool is_promise;  ///< Else the version is about to be sent.
  };
  struct History {
    std::vector<Value> versions = {std::nullopt};
    std::size_t promised = 0;
  };

  Value latest(const std::string& key);
  std::size_t issue(const std::string& key, Value value);
  void promise(const std::string& key, std::size_t version);
  void watch(Client& client, const std::string& key);
  void add(Event event);

  std::function<void(std::uint64_t)> on_event_;
  mutable std::mutex mutex_;
  std::map<std::string, History> histories_;
  std::vector<Event> events_;
};

}  // namespace perdure::testing
