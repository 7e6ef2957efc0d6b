#pragma once

#include <perdure/replica/client.hpp>
#include <perdure/replica/member.hpp>

#include <atomic>
#include <chrono>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "base/threads.hpp"
#include "server/replicated/cache_service.hpp"
#include "server/replicated/messages.hpp"

namespace perdure::server::replicated {

/// One batch on its way. The fields may be read once it has landed.
struct Flight {
  std::atomic<bool> has_landed = false;
  /// Nothing if it failed. It lies in `reply`.
  std::optional<Answer> answer;
  std::string reply;
};

/// A member's way to the cluster, for all its connections. It also sends the updates that no client does:
/// hints, its own `-m`, and as the leader, sweeps. Any thread may call it.
class Uplink {
 public:
  /// `options` name this member first.
  Uplink(const Settings& settings, const replica::ClientOptions& options, const CacheService& service,
         const replica::Member& member, Log log);

  [[nodiscard]] bool has_stale_reads() const { return stale_client_.has_value(); }

  struct Errand {
    std::string_view bookmark;
    std::string_view input;
    bool is_update = false;
    /// It must see the uses that this member has heard of.
    bool needs_hints = false;
    /// For a read that may be stale: how many updates it must see.
    std::optional<std::uint64_t> least_updates;
  };
  /// Calls `on_landing` once, from another thread.
  std::shared_ptr<const Flight> send(const Errand& errand, std::function<void()> on_landing);

  /// The latest that this member has applied, or has been told in an answer.
  [[nodiscard]] Usage usage() const;
  /// The lines of `stats` about the member.
  void report(StatSink sink) const;

 private:
  void land(Flight& flight, std::string_view reply, const Error* failure) noexcept;
  Clock::duration do_upkeep();
  [[nodiscard]] bool needs_sweep() const;
  /// Holds `sending_mutex_`.
  void send_chores(bool sweeps);
  void complain(std::string_view failure);

  Rules rules_;
  const CacheService& service_;
  const replica::Member& member_;
  Log log_;

  /// Held from taking the hints until they are sent, so that no batch overtakes them.
  std::mutex sending_mutex_;
  /// For the fields below. It is never held across a call to a client, whose callbacks take it.
  mutable std::mutex mutex_;
  std::string hints_;
  /// This member's `-m`, until it is on its way to the log.
  std::uint64_t unsent_limit_bytes_;
  std::size_t chores_under_way_ = 0;
  Gauge gauge_;
  bool is_failing_ = false;

  // Their threads use all the above.
  replica::AsyncClient client_;
  std::optional<replica::AsyncClient> stale_client_;
  RepeatingThread upkeep_;
};

}  // namespace perdure::server::replicated
