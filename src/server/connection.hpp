#pragma once

// One client: moves bytes between its socket and its responder.
//
// A connection reads only when its responder needs input, and serves only while its outbox has room. So a
// client that stalls or never reads holds one request and one outbox, and delays nobody.

#include <memory>
#include <string>
#include <string_view>

#include "net/loop.hpp"
#include "server/desk.hpp"
#include "server/outbox.hpp"
#include "server/roster.hpp"

namespace perdure::server {

class Connection {
 public:
  /// What it needs before its next turn, beside its socket's readiness.
  enum class Need {
    nothing,
    sync,   ///< News from the syncer.
    pause,  ///< A moment, for the disk to catch up.
    end,    ///< No more turns: destroy it.
  };

  /// `on_wake` is called from any thread, perhaps after the connection has ended, to ask for a turn.
  Connection(Desk& desk, net::Loop& loop, std::unique_ptr<Client> client,
             std::function<void(Connection&, net::Readiness)> on_ready,
             std::function<void(Connection*)> on_wake);

  /// Does a bounded amount of what can be done without waiting.
  Need take_turn(net::Readiness readiness) noexcept;

  /// Serves no more requests. The connection ends when its replies have gone.
  void wind_down();

 private:
  Need try_turn(net::Readiness readiness);
  std::string_view receive();
  std::size_t serve(std::string_view input);
  Step take_step(std::string_view input);
  bool send();
  void give_back_buffers();
  void complain(const std::exception& failure);

  Desk& desk_;
  std::unique_ptr<Client> client_;
  net::Watcher watcher_;
  std::unique_ptr<Responder> responder_;
  std::string input_;
  Outbox outbox_;
  Step::Next next_ = Step::Next::need_input;
  bool is_winding_down_ = false;
};

}  // namespace perdure::server
