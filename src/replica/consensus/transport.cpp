#include "replica/consensus/transport.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <new>

#include "replica/consensus/members.hpp"
#include "replica/consensus/message_check.hpp"

namespace perdure::replica {
namespace {

/// The engine frees this as if it were the handle alone.
struct CheckedStream {
  uv_tcp_t tcp{};
  uv_read_cb engine_read = nullptr;
  MessageCheck check;
};
static_assert(std::is_trivially_destructible_v<CheckedStream>);

void read_checked(uv_stream_t* handle, ssize_t size_bytes, const uv_buf_t* buffer) {
  auto& stream = *reinterpret_cast<CheckedStream*>(handle);
  const bool is_bad =
      size_bytes > 0 && !stream.check.accepts({reinterpret_cast<const std::byte*>(buffer->base),
                                               static_cast<std::size_t>(size_bytes)});
  stream.engine_read(handle, is_bad ? static_cast<ssize_t>(UV_EPROTO) : size_bytes, buffer);
}

}  // namespace

Transport::Transport(net::Loop& loop, Consensus::Host& host, std::chrono::milliseconds election_timeout)
    : loop_(loop),
      host_(host),
      longest_silence_(
          std::max(std::chrono::ceil<std::chrono::seconds>(6 * election_timeout), std::chrono::seconds(3))),
      bell_(loop, [this] { finish_attempts(); }) {
  transport_.owner = this;
  raft_uv_transport& hooks = transport_.value;
  set_version_if_any(hooks);
  hooks.init = [](raft_uv_transport*, raft_id, const char*) { return 0; };
  hooks.listen = [](raft_uv_transport* inner, raft_uv_accept_cb accept) {
    Hook::owner_of(inner).accept_ = accept;
    return 0;
  };
  hooks.connect = [](raft_uv_transport* inner, raft_uv_connect* request, raft_id id, const char* address,
                     raft_uv_connect_cb callback) {
    return Hook::owner_of(inner).connect(request, seat_of(id, address), callback);
  };
  hooks.close = [](raft_uv_transport* inner, raft_uv_transport_close_cb on_closed) {
    Transport& self = Hook::owner_of(inner);
    self.accept_ = nullptr;
    self.on_closed_ = on_closed;
    self.is_closing_ = true;
    self.bell_.ring();
  };
}

void Transport::adopt(const Seat& sender, net::Socket socket) {
  uv_stream_t* const handle = accept_ == nullptr ? nullptr : stream_of(std::move(socket));
  if (handle == nullptr) return;
  accept_(get(), sender.id, engine_address(sender).c_str(), handle);
  if (uv_is_closing(reinterpret_cast<uv_handle_t*>(handle)) != 0) return;
  // The engine has begun to read. From here on the check sees each piece before it does.
  const uv_alloc_cb engine_allocate = handle->alloc_cb;
  reinterpret_cast<CheckedStream*>(handle)->engine_read = handle->read_cb;
  uv_read_stop(handle);
  uv_read_start(handle, engine_allocate, read_checked);
}

int Transport::connect(raft_uv_connect* request, const Seat& seat, raft_uv_connect_cb callback) noexcept {
  try {
    const auto attempt = std::make_shared<Attempt>(Attempt{request, callback});
    std::list added = {attempt};
    dialers_.start("perdure-dial", [this, attempt, seat] {
      std::optional<net::Socket> socket;
      try {
        socket = host_.connect(seat);
      } catch (const std::exception&) {
        socket.reset();  // The engine tries again.
      }
      const std::lock_guard lock(mutex_);
      attempt->socket = std::move(socket);
      attempt->has_ended = true;
      bell_.ring();
    });
    attempts_.splice(attempts_.end(), added);
    return 0;
  } catch (const std::exception&) {
    return RAFT_NOCONNECTION;
  }
}

void Transport::finish_attempts() {
  for (auto place = attempts_.begin(); place != attempts_.end();) {
    const std::shared_ptr<Attempt> attempt = *place;
    std::unique_lock lock(mutex_);
    if (!attempt->has_ended && !is_closing_) {
      ++place;
      continue;
    }
    std::optional<net::Socket> socket = std::exchange(attempt->socket, std::nullopt);
    lock.unlock();
    place = attempts_.erase(place);
    uv_stream_t* const stream = socket && !is_closing_ ? stream_of(*std::move(socket)) : nullptr;
    const int failure = is_closing_ ? RAFT_CANCELED : RAFT_NOCONNECTION;
    attempt->callback(attempt->request, stream, stream == nullptr ? failure : 0);
  }
  if (const raft_uv_transport_close_cb on_closed = std::exchange(on_closed_, nullptr)) on_closed(get());
}

uv_stream_t* Transport::stream_of(net::Socket socket) {
  // Or a connection across a healed partition would wait out TCP's ever longer pauses.
  socket.give_up_after(longest_silence_);
  void* const memory = raft_malloc(sizeof(CheckedStream));
  if (memory == nullptr) return nullptr;
  uv_tcp_t* const tcp = &(::new (memory) CheckedStream)->tcp;
  uv_tcp_init(loop_.get(), tcp);
  const int descriptor = ::fcntl(socket.descriptor(), F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
  if (descriptor >= 0 && uv_tcp_open(tcp, descriptor) == 0) return reinterpret_cast<uv_stream_t*>(tcp);
  if (descriptor >= 0) ::close(descriptor);
  uv_close(reinterpret_cast<uv_handle_t*>(tcp), [](uv_handle_t* closed) { raft_free(closed); });
  return nullptr;
}

}  // namespace perdure::replica
