#include "cluster/grpc.hpp"

#include <nghttp2/nghttp2.h>

#include <array>
#include <stdexcept>

namespace perdure::bench {
namespace {

/// A flag for compression, and a big-endian length.
constexpr std::size_t grpc_prefix_bytes = 5;
/// So large that the server never waits for us.
constexpr std::int32_t http2_window_bytes = 1 << 30;

template <class Result>
Result check_http2(Result result) {
  if (result >= 0) return result;
  throw std::runtime_error(std::string("HTTP/2: ") + nghttp2_strerror(static_cast<int>(result)));
}

std::string_view as_text(const std::uint8_t* bytes, std::size_t size) {
  return {reinterpret_cast<const char*>(bytes), size};
}

nghttp2_nv http2_header(std::string_view name, std::string_view value) {
  const auto bytes = [](std::string_view text) {
    return reinterpret_cast<std::uint8_t*>(const_cast<char*>(text.data()));
  };
  return {bytes(name), bytes(value), name.size(), value.size(), NGHTTP2_NV_FLAG_NONE};
}

std::string with_grpc_prefix(std::string_view message) {
  std::string framed(1, '\0');
  for (const int shift : {24, 16, 8, 0}) framed += static_cast<char>(message.size() >> shift);
  return framed.append(message);
}

}  // namespace

/// nghttp2 calls these. They only take notes, since no exception may pass through it.
struct GrpcConnection::Callbacks {
  static Call& call_on(std::int32_t stream, void* self) {
    return static_cast<GrpcConnection*>(self)->calls_.at(stream);
  }

  static ssize_t give_body(nghttp2_session*, std::int32_t stream, std::uint8_t* buffer, std::size_t room,
                           std::uint32_t* flags, nghttp2_data_source*, void* self) {
    std::string& unsent = call_on(stream, self).unsent;
    const std::size_t size = unsent.copy(reinterpret_cast<char*>(buffer), room);
    if (unsent.erase(0, size).empty()) *flags |= NGHTTP2_DATA_FLAG_EOF;
    return static_cast<ssize_t>(size);
  }

  static int take_header(nghttp2_session*, const nghttp2_frame* frame, const std::uint8_t* name,
                         std::size_t name_size, const std::uint8_t* value, std::size_t value_size,
                         std::uint8_t /*flags*/, void* self) {
    Call& call = call_on(frame->hd.stream_id, self);
    if (as_text(name, name_size) == "grpc-status") call.is_ok = as_text(value, value_size) == "0";
    if (as_text(name, name_size) == "grpc-message") call.problem = as_text(value, value_size);
    return 0;
  }

  static int take_body(nghttp2_session*, std::uint8_t /*flags*/, std::int32_t stream,
                       const std::uint8_t* bytes, std::size_t size, void* self) {
    call_on(stream, self).reply += as_text(bytes, size);
    return 0;
  }

  static int take_end(nghttp2_session*, std::int32_t stream, std::uint32_t /*error*/, void* self) {
    static_cast<GrpcConnection*>(self)->closed_streams_.push_back(stream);
    return 0;
  }

  static nghttp2_session* new_session(GrpcConnection* self) {
    nghttp2_session_callbacks* callbacks = nullptr;
    check_http2(nghttp2_session_callbacks_new(&callbacks));
    nghttp2_session_callbacks_set_on_header_callback(callbacks, take_header);
    nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, take_body);
    nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, take_end);
    nghttp2_session* session = nullptr;
    const int result = nghttp2_session_client_new(&session, callbacks, self);
    nghttp2_session_callbacks_del(callbacks);
    check_http2(result);
    return session;
  }
};

GrpcConnection::GrpcConnection(Socket socket)
    : socket_(std::move(socket)),
      input_(std::size_t{64} << 10),
      session_(Callbacks::new_session(this), nghttp2_session_del) {
  const nghttp2_settings_entry window{NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, http2_window_bytes};
  check_http2(nghttp2_submit_settings(session_.get(), NGHTTP2_FLAG_NONE, &window, 1));
  check_http2(
      nghttp2_session_set_local_window_size(session_.get(), NGHTTP2_FLAG_NONE, 0, http2_window_bytes));
}

void GrpcConnection::call(std::string_view method, std::string_view message, OnReply on_reply) {
  const std::array headers{http2_header(":method", "POST"),
                           http2_header(":scheme", "http"),
                           http2_header(":path", method),
                           http2_header(":authority", "127.0.0.1"),
                           http2_header("content-type", "application/grpc"),
                           http2_header("te", "trailers")};
  const nghttp2_data_provider body{.source = {}, .read_callback = Callbacks::give_body};
  const std::int32_t stream = check_http2(
      nghttp2_submit_request(session_.get(), nullptr, headers.data(), headers.size(), &body, nullptr));
  calls_.emplace(stream, Call{with_grpc_prefix(message), std::move(on_reply)});
}

void GrpcConnection::flush() {
  output_.clear();
  const std::uint8_t* bytes = nullptr;
  while (const ssize_t size = check_http2(nghttp2_session_mem_send(session_.get(), &bytes))) {
    output_ += as_text(bytes, static_cast<std::size_t>(size));
  }
  socket_.send_all(output_);
}

void GrpcConnection::receive() {
  const std::size_t size = socket_.receive_some(input_);
  check_http2(nghttp2_session_mem_recv(session_.get(), reinterpret_cast<std::uint8_t*>(input_.data()), size));
  for (const std::int32_t stream : closed_streams_) {
    const Call call = std::move(calls_.extract(stream).mapped());
    if (!call.is_ok || call.reply.size() < grpc_prefix_bytes) {
      throw std::runtime_error("a gRPC call failed: " + (call.problem.empty() ? "no reply" : call.problem));
    }
    call.on_reply(std::string_view(call.reply).substr(grpc_prefix_bytes));
  }
  closed_streams_.clear();
}

}  // namespace perdure::bench
