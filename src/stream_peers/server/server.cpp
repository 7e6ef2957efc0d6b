#include "stream_peers/server/server.hpp"

#include <poll.h>
#include <sys/eventfd.h>

#include <cerrno>

#include "stream_peers/server/session.hpp"

namespace perdure::stream_peers {
namespace {

std::vector<net::Listener> listen_for_readers(const ServerSettings& settings) {
  validate_token(settings.token);
  // A path that can never be a store is refused now.
  Store::ranks(settings.store);
  std::vector<net::Listener> listeners = net::Listener::bind_tcp(settings.hosts, settings.port);
  for (const net::Listener& listener : listeners) require_token_for(listener.address(), settings.token);
  for (const net::Listener& listener : listeners) listener.listen(SOMAXCONN);
  return listeners;
}

}  // namespace

void require_token_for(const net::Address& address, std::string_view token) {
  if (address.is_local_only() || !token.empty()) return;
  fail(ErrorCode::invalid_argument,
       "other hosts can reach {}, so it needs a token. Give --token-file, or set PERDURE_TOKEN",
       address.to_string());
}

Server::Server(ServerSettings settings)
    : settings_(std::move(settings)),
      listeners_(listen_for_readers(settings_)),
      stop_([] { return ::eventfd(0, EFD_CLOEXEC); }) {
  if (!stop_) fail_system(errno, settings_.store.string(), "serve");
  acceptor_ = start_background_thread("perdure-accept", [this] { accept_readers(); });
}

Server::~Server() {
  ::eventfd_write(stop_.get(), 1);
  acceptor_.join();
  const std::lock_guard lock(mutex_);
  for (const Session* session : sessions_) session->stop();
}

void Server::accept_readers() {
  constexpr int rest_ms = 200;
  std::vector<pollfd> sources = {{stop_.get(), POLLIN, 0}};
  for (const net::Listener& listener : listeners_) sources.push_back({listener.descriptor(), POLLIN, 0});
  while (::poll(sources.data(), sources.size(), -1) < 0 || sources.front().revents == 0) {
    try {
      for (const net::Listener& listener : listeners_) {
        if (std::optional<net::Socket> socket = listener.accept()) admit(std::move(*socket));
      }
    } catch (const std::exception& error) {
      // Out of descriptors, threads or memory, until some reader leaves.
      settings_.log(error.what());
      ::poll(sources.data(), 1, rest_ms);
    }
  }
}

void Server::admit(net::Socket socket) {
  const auto session = std::make_shared<Session>(std::move(socket), settings_);
  if (serving_.count() >= settings_.max_connections) {
    return session->refuse({ErrorCode::io, format_text("the server is at its limit of {} connections. Its "
                                                       "--max-connections says how many",
                                                       settings_.max_connections)});
  }
  // Held until the session is listed, since its thread takes it off the list.
  const std::lock_guard lock(mutex_);
  serving_.start("perdure-session", [this, session] {
    session->run();
    const std::lock_guard ending(mutex_);
    sessions_.erase(session.get());
  });
  sessions_.insert(session.get());
}

}  // namespace perdure::stream_peers
