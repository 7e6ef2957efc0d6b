#include "server/roster.hpp"

#include <algorithm>
#include <string>

#include "base/format.hpp"
#include "net/address.hpp"

namespace perdure::server {
namespace {

/// As memcached writes it.
std::string with_scheme(const net::Address& address) {
  const std::string_view scheme = address.family() == AF_UNIX    ? "unix"
                                  : address.family() == AF_INET6 ? "tcp6"
                                                                 : "tcp";
  return format_text("{}:{}", scheme, address.to_string());
}

}  // namespace

Roster::Entry::Entry(const net::Socket& socket, UnixTime now)
    : descriptor(socket.descriptor()), last_active(now) {}

Roster::Seat::Seat(Roster& roster, const net::Socket& socket, UnixTime now) : roster_(roster) {
  const std::lock_guard lock(roster.mutex_);
  entry_ = roster.entries_.emplace(roster.entries_.end(), socket, now);
}

Roster::Seat::~Seat() {
  const std::lock_guard lock(roster_.mutex_);
  roster_.entries_.erase(entry_);
}

std::uint64_t Roster::size() const {
  const std::lock_guard lock(mutex_);
  return entries_.size();
}

void Roster::report(StatSink sink, UnixTime now) const {
  const std::lock_guard lock(mutex_);
  for (const Entry& entry : entries_) {
    const auto line = [&](std::string_view name, std::string_view value) {
      sink(format_text("{}:{}", entry.descriptor, name), value);
    };
    const net::Address local = net::Address::local_of(entry.descriptor);
    line("addr", with_scheme(local.family() == AF_UNIX ? local : net::Address::peer_of(entry.descriptor)));
    line("listen_addr", with_scheme(local));
    line("secs_since_last_cmd", std::to_string(now - std::min(now, entry.last_active.load())));
  }
}

}  // namespace perdure::server
