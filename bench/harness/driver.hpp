#pragma once

// The timed loop, which is the same for every system. Each thread works through a client of its own:
//
//   std::optional<std::uint64_t> get(std::uint64_t key);
//   void put(std::uint64_t key, std::uint64_t value);
//   void scan(std::uint64_t from, Visit visit);  // while visit(key, value) returns true; optional
//   void sync();                                 // makes this client's writes durable

#include <atomic>
#include <cstdint>
#include <functional>
#include <optional>
#include <stdexcept>

#include "harness/system.hpp"
#include "harness/workload.hpp"

namespace perdure::bench {

struct Tally {
  std::uint64_t operations = 0;
  std::uint64_t writes = 0;
};

using ThreadBody = std::function<Tally(OperationStream stream, const std::atomic<bool>& stop)>;

/// Times `body` on each of the turn's threads, and rethrows what any of them throws.
TurnResult run_threads(KeySpace& keys, const Turn& turn, const StopRule& stop_rule, const ThreadBody& body);

[[noreturn]] void throw_wrong_answer(const char* operation, std::uint64_t key);

template <class Client>
void checked_get(Client& client, std::uint64_t key) {
  const std::optional<std::uint64_t> value = client.get(key);
  if (!value || !belongs_to(key, *value)) throw_wrong_answer("get", key);
}

template <class Client>
void checked_scan(Client& client, std::uint64_t from, std::uint64_t length) {
  std::uint64_t seen = 0;
  std::uint64_t previous = 0;
  bool sound = true;
  const auto visit = [&](std::uint64_t key, std::uint64_t value) {
    sound &= (seen == 0 ? key == from : key > previous) && belongs_to(key, value);
    previous = key;
    return ++seen < length;
  };
  if constexpr (requires { client.scan(from, visit); }) {
    client.scan(from, visit);
  } else {
    throw std::invalid_argument("this system keeps no order, so it cannot scan");
  }
  if (!sound || seen == 0) throw_wrong_answer("scan", from);
}

/// Runs one turn, checking every answer. `make_client` is called on each thread.
template <class MakeClient>
TurnResult drive(KeySpace& keys, const Turn& turn, MakeClient make_client, const StopRule& stop_rule = {}) {
  return run_threads(keys, turn, stop_rule, [&](OperationStream stream, const std::atomic<bool>& stop) {
    auto client = make_client();
    const bool sync_each_write = turn.sync_each_write;
    Tally tally;
    do {
      const Operation operation = stream.next();
      if (operation.kind == Operation::Kind::get) {
        checked_get(client, operation.key);
      } else if (operation.kind == Operation::Kind::put) {
        client.put(operation.key, operation.argument);
        if (sync_each_write) client.sync();
        ++tally.writes;
      } else {
        checked_scan(client, operation.key, operation.argument);
      }
      ++tally.operations;
    } while (!stop.load(std::memory_order_relaxed));
    if (tally.writes > 0 && !sync_each_write) client.sync();
    return tally;
  });
}

}  // namespace perdure::bench
