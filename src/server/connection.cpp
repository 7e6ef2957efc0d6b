#include "server/connection.hpp"

#include <algorithm>
#include <utility>

#include "base/format.hpp"

namespace perdure::server {
namespace {

using Next = Step::Next;

/// Then other connections get a turn.
constexpr std::chrono::milliseconds longest_turn{1};
constexpr int steps_between_clock_reads = 8;
constexpr std::size_t max_idle_buffer_bytes = 4 * kib;
constexpr std::size_t max_spare_buffer_bytes = 4 * mib;

}  // namespace

Connection::Connection(Desk& desk, net::Loop& loop, std::unique_ptr<Client> client,
                       std::function<void(Connection&, net::Readiness)> on_ready,
                       std::function<void(Connection*)> on_wake)
    : desk_(desk),
      client_(std::move(client)),
      watcher_(
          loop, client_->socket.descriptor(),
          [this, on_ready = std::move(on_ready)](net::Readiness readiness) { on_ready(*this, readiness); }),
      responder_(desk.make_responder([this, on_wake = std::move(on_wake)] { on_wake(this); })) {
  watcher_.watch({.can_read = true});
}

Connection::Need Connection::take_turn(net::Readiness readiness) noexcept {
  try {
    return try_turn(readiness);
  } catch (const std::exception& failure) {
    complain(failure);
    return Need::end;
  }
}

void Connection::wind_down() {
  is_winding_down_ = true;
  if (next_ != Next::wait) next_ = Next::close;
}

Connection::Need Connection::try_turn(net::Readiness readiness) {
  std::string_view input = input_;
  const bool is_input_early = readiness.can_read && next_ != Next::need_input;
  if (next_ == Next::need_input && readiness.can_read && !outbox_.is_full()) input = receive();
  if (next_ == Next::go_on || next_ == Next::retry || next_ == Next::wait) {
    const bool is_own = input.data() == input_.data();
    const std::size_t consumed_bytes = serve(input);
    if (is_own) {
      input_.erase(0, consumed_bytes);
    } else {
      input_ = input.substr(consumed_bytes);
    }
  }
  if (outbox_.is_holding() && !desk_.settle_holds(outbox_)) next_ = Next::close;
  if (!send()) {
    if (next_ != Next::wait) return Need::end;
    // It keeps its seat, or clients that come and go could pile up requests without limit.
    wind_down();
    watcher_.watch({});
    return Need::nothing;
  }
  if (next_ == Next::close && outbox_.is_empty()) return Need::end;
  give_back_buffers();

  // A socket with room calls back at once, which is how a connection with more to do gets its next turn.
  const bool can_serve = !outbox_.is_full();
  // Most clients are silent while they wait, and to change the watch costs system calls.
  const bool listens = next_ == Next::need_input || (next_ == Next::wait && !is_input_early);
  watcher_.watch({.can_read = can_serve && listens,
                  .can_write = (can_serve && next_ == Next::go_on) || !outbox_.sendable().empty()});
  if (next_ == Next::retry && can_serve) return Need::pause;
  return outbox_.is_holding() ? Need::sync : Need::nothing;
}

/// Returns all the input that there is now.
std::string_view Connection::receive() {
  const net::Transfer transfer = client_->socket.receive(desk_.spare_input);
  if (transfer.has_ended) next_ = Next::close;
  if (transfer.size_bytes == 0) return input_;
  next_ = Next::go_on;
  desk_.counters.add(Counter::bytes_read, transfer.size_bytes);
  const std::string_view received(desk_.spare_input.data(), transfer.size_bytes);
  return input_.empty() ? received : input_.append(received);
}

/// Returns how much of the input it has consumed.
std::size_t Connection::serve(std::string_view input) {
  if (outbox_.bytes().empty() && outbox_.bytes().capacity() < desk_.spare_output.capacity()) {
    outbox_.bytes().swap(desk_.spare_output);
  }
  client_->seat.note_activity(desk_.read_clock());
  std::size_t consumed_bytes = 0;
  next_ = Next::go_on;
  const Clock::time_point deadline = Clock::now() + longest_turn;
  for (int steps = 1; next_ == Next::go_on && !outbox_.is_full(); ++steps) {
    if (steps % steps_between_clock_reads == 0 && Clock::now() > deadline) {
      desk_.counters.add(Counter::conn_yields);
      break;
    }
    const Step step = take_step(input.substr(consumed_bytes));
    consumed_bytes += step.consumed_bytes;
    next_ = is_winding_down_ && step.next != Next::wait ? Next::close : step.next;
  }
  return consumed_bytes;
}

Step Connection::take_step(std::string_view input) {
  try {
    return responder_->step(input, outbox_);
  } catch (const std::exception& failure) {
    complain(failure);
    return {.next = Next::close};
  }
}

/// Returns false if the client has gone.
bool Connection::send() {
  const net::Transfer transfer = client_->socket.send(outbox_.sendable());
  desk_.counters.add(Counter::bytes_written, transfer.size_bytes);
  outbox_.drop_sent(transfer.size_bytes);
  return !transfer.has_ended;
}

void Connection::give_back_buffers() {
  if (input_.capacity() > max_idle_buffer_bytes + 4 * input_.size() && next_ == Next::need_input) {
    input_.shrink_to_fit();
  }
  std::string& output = outbox_.bytes();
  if (!output.empty() || output.capacity() <= max_idle_buffer_bytes) return;
  std::string taken;
  taken.swap(output);
  if (taken.capacity() > desk_.spare_output.capacity() && taken.capacity() <= max_spare_buffer_bytes) {
    desk_.spare_output.swap(taken);
  }
}

void Connection::complain(const std::exception& failure) {
  if (desk_.last_complaint == failure.what()) return;
  desk_.last_complaint = failure.what();
  desk_.log(format_text("a request failed, and its connection was closed: {}", failure.what()));
}

}  // namespace perdure::server
