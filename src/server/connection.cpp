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
                       std::function<void(Connection&, net::Readiness)> on_ready)
    : desk_(desk),
      client_(std::move(client)),
      watcher_(
          loop, client_->socket.descriptor(),
          [this, on_ready = std::move(on_ready)](net::Readiness readiness) { on_ready(*this, readiness); }),
      session_(desk.context) {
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

Connection::Need Connection::try_turn(net::Readiness readiness) {
  std::string_view input = input_;
  if (next_ == Next::need_input && readiness.can_read && !outbox_.is_full()) input = receive();
  if (next_ == Next::go_on || next_ == Next::retry) {
    const bool is_own = input.data() == input_.data();
    const std::size_t consumed_bytes = serve(input);
    if (is_own) {
      input_.erase(0, consumed_bytes);
    } else {
      input_ = input.substr(consumed_bytes);
    }
  }
  settle_holds();
  if (!send() || (next_ == Next::close && outbox_.is_empty())) return Need::end;
  give_back_buffers();

  // A socket with room calls back at once, which is how a connection with more to do gets its next turn.
  const bool can_serve = !outbox_.is_full();
  watcher_.watch({.can_read = can_serve && next_ == Next::need_input,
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
  desk_.context.counters.add(Counter::bytes_read, transfer.size_bytes);
  const std::string_view received(desk_.spare_input.data(), transfer.size_bytes);
  return input_.empty() ? received : input_.append(received);
}

/// Returns how much of the input it has consumed.
std::size_t Connection::serve(std::string_view input) {
  if (outbox_.bytes().empty() && outbox_.bytes().capacity() < desk_.spare_output.capacity()) {
    outbox_.bytes().swap(desk_.spare_output);
  }
  desk_.store.read_clock();
  client_->seat.note_activity(desk_.store.now());
  std::size_t consumed_bytes = 0;
  next_ = Next::go_on;
  const Clock::time_point deadline = Clock::now() + longest_turn;
  for (int steps = 1; next_ == Next::go_on && !outbox_.is_full(); ++steps) {
    if (steps % steps_between_clock_reads == 0 && Clock::now() > deadline) {
      desk_.context.counters.add(Counter::conn_yields);
      break;
    }
    const Step step = take_step(input.substr(consumed_bytes));
    consumed_bytes += step.consumed_bytes;
    next_ = step.next;
  }
  return consumed_bytes;
}

Step Connection::take_step(std::string_view input) {
  std::string& output = outbox_.bytes();
  const std::size_t start = output.size();
  Step step;
  try {
    step = session_.step(input, output);
  } catch (const std::exception& failure) {
    static_cast<void>(desk_.store.end_step());
    complain(failure);
    return {.next = Next::close};
  }
  if (const Ticket ticket = desk_.store.end_step(); ticket != 0 && ticket > desk_.syncer->durable()) {
    outbox_.hold(start, ticket, step.refusal);
    desk_.wanted_ticket = std::max(desk_.wanted_ticket, ticket);
  }
  return step;
}

void Connection::settle_holds() {
  if (!outbox_.is_holding()) return;
  const bool has_failed = desk_.syncer->has_failed();
  const Ticket durable = desk_.syncer->durable();
  outbox_.release_up_to(durable);
  if (has_failed && !outbox_.refuse_held(durable, desk_.cache.failure_reason())) next_ = Next::close;
}

/// Returns false if the client has gone.
bool Connection::send() {
  const net::Transfer transfer = client_->socket.send(outbox_.sendable());
  desk_.context.counters.add(Counter::bytes_written, transfer.size_bytes);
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
  desk_.cache.log(format_text("a request failed, and its connection was closed: {}", failure.what()));
}

}  // namespace perdure::server
