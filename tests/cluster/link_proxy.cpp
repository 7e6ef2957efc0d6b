#include "cluster/link_proxy.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/eventfd.h>

#include <algorithm>
#include <cerrno>

#include "base/error.hpp"
#include "net/frame.hpp"
#include "support/addresses.hpp"

namespace perdure::testing {
namespace {

void send_without_delay(const net::Socket& socket) {
  const int yes = 1;
  ::setsockopt(socket.descriptor(), IPPROTO_TCP, TCP_NODELAY, &yes, sizeof yes);
}

void reset_on_close(const net::Socket& socket) {
  const linger at_once = {1, 0};
  ::setsockopt(socket.descriptor(), SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once);
}

/// Does not wait, since a paused member's backlog may be full. A refusal shows as the connection's end.
net::Socket begin_connecting(const std::string& text) {
  const net::Address address = net::Address::resolve(text, 0).front();
  Descriptor descriptor = net::open_socket(address);
  if (!descriptor) fail_system(errno, text, "open a socket");
  std::ignore = ::connect(descriptor.get(), address.data(), address.size_bytes());
  return net::Socket(std::move(descriptor));
}

}  // namespace

LinkProxy::LinkProxy(const std::vector<std::string>& advertised)
    : advertised_(advertised),
      hidden_(free_addresses(advertised.size())),
      listeners_(net::Listener::bind_tcp(advertised, 0)),
      alarm_([] { return ::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK); }) {
  if (!alarm_) fail_system(errno, "the proxy", "make an eventfd");
  for (const net::Listener& listener : listeners_) listener.listen(SOMAXCONN);
  thread_ = std::jthread([this] { run(); });
}

LinkProxy::~LinkProxy() {
  const std::lock_guard lock(mutex_);
  is_stopping_ = true;
  wake();
}

void LinkProxy::set(std::size_t caller, std::size_t callee, Link link) {
  const std::lock_guard lock(mutex_);
  links_[{caller, callee}] = link;
  wake();
}

void LinkProxy::ration(std::size_t member, std::uint64_t size_bytes) {
  const std::lock_guard lock(mutex_);
  ration_bytes_[member] = size_bytes;
  wake();
}

void LinkProxy::heal() {
  const std::lock_guard lock(mutex_);
  links_.clear();
  ration_bytes_.clear();
  wake();
}

void LinkProxy::wake() const { ::eventfd_write(alarm_.get(), 1); }

Link LinkProxy::link_of(const Connection& connection) const {
  if (!connection.caller) return Link::open;
  const auto link = links_.find({*connection.caller, connection.callee});
  if (link != links_.end() && link->second != Link::open) return link->second;
  for (const auto& [member, size_bytes] : ration_bytes_) {
    const bool is_concerned = member == connection.callee || member == connection.caller;
    if (is_concerned && connection.carried_bytes >= size_bytes) return Link::silent;
  }
  return Link::open;
}

void LinkProxy::run() {
  std::vector<pollfd> watched;
  std::unique_lock lock(mutex_);
  while (!is_stopping_) {
    watched.assign(1, {alarm_.get(), POLLIN, 0});
    for (const net::Listener& listener : listeners_) watched.push_back({listener.descriptor(), POLLIN, 0});
    for (const Connection& connection : connections_) {
      const bool is_open = link_of(connection) == Link::open;
      const auto watch = [&](const End& end, bool may_send, bool may_receive) {
        const auto events = static_cast<short>((may_send ? POLLOUT : 0) | (may_receive ? POLLIN : 0));
        watched.push_back({is_open && events != 0 ? end.socket.descriptor() : -1, events, 0});
      };
      const bool is_going_up = connection.is_introduced && !connection.callee_end.unsent.empty();
      const bool is_going_down = !connection.caller_end.unsent.empty();
      watch(connection.caller_end, is_going_down, !is_going_up);
      watch(connection.callee_end, is_going_up, !is_going_down);
    }

    lock.unlock();
    ::poll(watched.data(), watched.size(), -1);
    eventfd_t ignored = 0;
    if (watched.front().revents != 0) ::eventfd_read(alarm_.get(), &ignored);
    lock.lock();

    const pollfd* ends = watched.data() + 1 + listeners_.size();
    for (Connection& connection : connections_) {
      if ((ends[0].revents | ends[1].revents) != 0 && link_of(connection) == Link::open) carry(connection);
      if (link_of(connection) == Link::reset) {
        reset_on_close(connection.caller_end.socket);
        reset_on_close(connection.callee_end.socket);
        connection.has_ended = true;
      }
      ends += 2;
    }
    connections_.remove_if([](const Connection& connection) { return connection.has_ended; });
    for (std::size_t callee = 0; callee < listeners_.size(); ++callee) {
      if (watched[1 + callee].revents != 0) accept(callee);
    }
  }
}

void LinkProxy::accept(std::size_t callee) {
  while (std::optional<net::Socket> socket = listeners_[callee].accept()) {
    connections_.push_back({{std::move(*socket)}, {begin_connecting(hidden_[callee])}, callee});
    send_without_delay(connections_.back().caller_end.socket);
    send_without_delay(connections_.back().callee_end.socket);
  }
}

void LinkProxy::carry(Connection& connection) {
  const auto take = [&](const End& from, End& to) {
    const net::Transfer got = from.socket.receive(buffer_);
    to.unsent.append(buffer_.data(), got.size_bytes);
    connection.has_ended |= got.has_ended;
  };
  const auto give = [&](End& to) {
    if (to.unsent.empty()) return;
    const net::Transfer sent = to.socket.send(to.unsent);
    to.unsent.erase(0, sent.size_bytes);
    connection.carried_bytes += sent.size_bytes;
    connection.has_ended |= sent.has_ended;
  };
  if (connection.caller_end.unsent.empty()) take(connection.callee_end, connection.caller_end);
  give(connection.caller_end);
  if (connection.callee_end.unsent.empty() || !connection.is_introduced) {
    take(connection.caller_end, connection.callee_end);
  }
  if (!connection.is_introduced) introduce(connection);
  if (connection.is_introduced && link_of(connection) == Link::open) give(connection.callee_end);
}

void LinkProxy::introduce(Connection& connection) const {
  const Bytes said = bytes_of_text(connection.callee_end.unsent);
  if (said.size() < sizeof(net::FrameHeader)) return;
  const auto header = load_unaligned<net::FrameHeader>(said.data());
  if (said.size() < sizeof header + header.payload_bytes) return;
  // A member's hello holds its own address, and no other. All of ours have the same length.
  const auto caller = std::ranges::find_if(advertised_, [&](const std::string& address) {
    return connection.callee_end.unsent.find(address) != std::string::npos;
  });
  if (caller != advertised_.end()) connection.caller = caller - advertised_.begin();
  connection.is_introduced = true;
}

}  // namespace perdure::testing
