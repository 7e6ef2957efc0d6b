#pragma once

// The frames that clients and members exchange. docs/format-replica.md gives their layouts.

#include <perdure/replica/service.hpp>

#include <cstdint>
#include <string_view>

#include "base/codec.hpp"
#include "net/frame.hpp"

namespace perdure::replica {

inline constexpr net::Protocol protocol = {0x50524450, 1};  // "PDRP"

enum class Kind : std::uint16_t {
  challenge = 1,
  hello,
  welcome,
  refusal,
  // From a client.
  open_session,
  close_session,
  requests,
  stale_requests,
  ping,
  question,
  // To a client.
  session,
  replies,
  redirect,
  pong,
  answer,
  // To a member that catches up.
  outline,
  chunk,
  entry,
};

/// What became of one request.
enum class Outcome : std::uint8_t {
  done,
  refused,  ///< By the service. The reply says why.
  again,    ///< It was not run. Send it and all after it on a new connection.
  expired,  ///< Its session is gone, and with it the knowledge of whether it has run.
};

inline constexpr std::size_t max_address_bytes = 262;
inline constexpr std::size_t max_service_name_bytes = 64;
inline constexpr std::size_t max_control_bytes = 16 * kib;
/// A client leaves no more than this unanswered, or else one request.
inline constexpr std::size_t max_window_requests = 8192;
inline constexpr std::size_t max_window_bytes = max_request_bytes;
inline constexpr std::size_t max_requests_frame_bytes = max_window_bytes + 16 * max_window_requests;
/// A frame of replies is closed once it has this much.
inline constexpr std::size_t full_replies_bytes = mib;
inline constexpr std::size_t max_replies_frame_bytes = full_replies_bytes + max_reply_bytes + kib;

inline net::Frame frame_of(Kind kind, Bytes payload = {}) {
  return {static_cast<std::uint16_t>(kind), 0, payload};
}
inline Kind kind_of(const net::Frame& frame) { return static_cast<Kind>(frame.kind); }
inline Decoder decoder_of(const net::Frame& frame) { return {frame.payload, "a message"}; }

/// The start of one client's updates, as a frame and then a log entry hold them. Each follows as a text.
struct RunHeader {
  std::uint64_t session = 0;
  /// The client needs no reply to an update before this one.
  std::uint64_t first_unanswered = 0;
  /// The number of the first update here.
  std::uint64_t first = 0;
  std::uint64_t count = 0;

  void encode(Encoder& out) const {
    for (const std::uint64_t field : {session, first_unanswered, first - first_unanswered, count}) {
      out.number(field);
    }
  }

  static RunHeader decode(Decoder& in) {
    RunHeader run;
    run.session = in.number();
    run.first_unanswered = in.number_up_to(std::uint64_t{1} << 62);
    run.first = run.first_unanswered + in.number_up_to(max_window_requests);
    run.count = in.number_up_to(max_window_requests);
    return run;
  }
};

}  // namespace perdure::replica
