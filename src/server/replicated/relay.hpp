#pragma once

// A connection of a member. It has one batch at the cluster at a time, which holds all the requests that were
// waiting. That keeps their order through any failover, and bounds the connection's memory.

#include <functional>
#include <memory>
#include <optional>

#include "server/desk.hpp"
#include "server/replicated/scout.hpp"
#include "server/replicated/uplink.hpp"

namespace perdure::server::replicated {

/// Answers from a cluster.
class RelayDesk final : public Desk {
 public:
  /// With its request's line, and a desk's worth of other input, the largest item fits a request to the
  /// cluster.
  static constexpr std::uint64_t max_item_bytes = 3 * mib;

  RelayDesk(Host& host, Uplink& uplink, Counters& its_counters, Log its_log);

  std::unique_ptr<Responder> make_responder(std::function<void()> wake) override;
  UnixTime read_clock() override { return wall_clock(); }

 private:
  class Relay;

  /// For the requests that need no items.
  class StatusStore final : public EmptyStore {
   public:
    explicit StatusStore(const Uplink& uplink) : uplink_(uplink) {}
    [[nodiscard]] Usage usage() const override { return uplink_.usage(); }
    void report(StatSink sink) override { uplink_.report(sink); }

   private:
    const Uplink& uplink_;
  };

  Uplink& uplink_;
  Scout scout_;
  StatusStore store_;
  Context context_;
};

}  // namespace perdure::server::replicated
