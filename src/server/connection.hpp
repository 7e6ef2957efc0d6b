#pragma once

// One client: moves bytes between its socket and its session.
//
// A connection reads only when its session needs input, and serves only while its outbox has room. So a
// client that stalls or never reads holds one request and one outbox, and delays nobody.

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "net/loop.hpp"
#include "server/cache/cache_store.hpp"
#include "server/cache/syncer.hpp"
#include "server/outbox.hpp"
#include "server/protocol/session.hpp"
#include "server/roster.hpp"

namespace perdure::server {

/// What the connections of one thread share.
struct Desk {
  Desk(Host& host, Cache& its_cache, Syncer* its_syncer, Counters& its_counters)
      : cache(its_cache),
        syncer(its_syncer),
        store(its_cache, its_counters),
        context{host, store, its_counters} {}

  Cache& cache;
  Syncer* syncer;  ///< Null unless replies wait for the disk.
  CacheStore store;
  Context context;
  /// The highest ticket that a reply waits for, and that the syncer has not been asked for.
  Ticket wanted_ticket = 0;
  /// Lent for a turn, so that an idle connection needs no buffers.
  std::vector<char> spare_input = std::vector<char>(64 * kib);
  std::string spare_output;
  /// So that a fault which every request meets is logged once.
  std::string last_complaint;
};

class Connection {
 public:
  /// What it needs before its next turn, beside its socket's readiness.
  enum class Need {
    nothing,
    sync,   ///< News from the syncer.
    pause,  ///< A moment, for the disk to catch up.
    end,    ///< No more turns: destroy it.
  };

  Connection(Desk& desk, net::Loop& loop, std::unique_ptr<Client> client,
             std::function<void(Connection&, net::Readiness)> on_ready);

  /// Does a bounded amount of what can be done without waiting.
  Need take_turn(net::Readiness readiness) noexcept;

  /// Serves no more requests. The connection ends when its replies have gone.
  void wind_down() { next_ = Step::Next::close; }

 private:
  Need try_turn(net::Readiness readiness);
  std::string_view receive();
  std::size_t serve(std::string_view input);
  Step take_step(std::string_view input);
  void settle_holds();
  bool send();
  void give_back_buffers();
  void complain(const std::exception& failure);

  Desk& desk_;
  std::unique_ptr<Client> client_;
  net::Watcher watcher_;
  Session session_;
  std::string input_;
  Outbox outbox_;
  Step::Next next_ = Step::Next::need_input;
};

}  // namespace perdure::server
