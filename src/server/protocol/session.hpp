#pragma once

// memcached's protocols for one connection, as a state machine that does no I/O.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "server/counters.hpp"
#include "server/host.hpp"
#include "server/store.hpp"

namespace perdure::server {

/// What all the sessions of one thread share.
struct Context {
  Host& host;
  Store& store;
  Counters& counters;
};

/// How to take back a step's reply, if what it reports never becomes durable.
struct Refusal {
  enum class Form : std::uint8_t {
    silent,    ///< The client expects no answer, not even an error.
    text,      ///< One SERVER_ERROR line.
    binary,    ///< One error packet, with these fields.
    breaking,  ///< The reply is part of a longer one: a SERVER_ERROR line, and then the connection closes.
  };

  Form form = Form::text;
  std::uint8_t opcode = 0;
  std::uint32_t opaque = 0;
};

void write_refusal(const Refusal& refusal, std::string_view reason, std::string& output);

struct Step {
  enum class Next : std::uint8_t {
    go_on,       ///< Step again, even if no input is left.
    need_input,  ///< Step again when more has arrived.
    retry,       ///< The store is busy. Step again in a moment.
    wait,        ///< Only from a `Responder`. Step again when it has woken the connection.
    close,       ///< Send the output, and close.
  };

  /// The caller drops this much from the front of the input, whatever comes next.
  std::size_t consumed_bytes = 0;
  Next next = Next::go_on;
  Refusal refusal{};
};

namespace protocol {
class Protocol;
}

class Session {
 public:
  /// A step asks for more input only while it has less than the largest item plus this.
  static constexpr std::size_t max_request_overhead_bytes = 128 * kib;
  /// A step writes at most this and one item, or one `read_some` of a dump, or the lines of `stats conns`.
  static constexpr std::size_t max_step_output_bytes = 256 * kib;

  explicit Session(Context& context);
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session();

  /// Serves at most one request from the front of `input`, or a part of a long one, and appends the reply to
  /// `output`. It keeps no view into either. What the store throws is answered with an error, passes through,
  /// and ends the session.
  Step step(std::string_view input, std::string& output);

  [[nodiscard]] bool is_between_requests() const;

  /// A few bytes that say where it stands, even inside a request, so that another session can go on from
  /// there. A cluster's log stores them.
  [[nodiscard]] std::string bookmark() const;
  /// Throws `Error` if that is no bookmark.
  void resume_at(std::string_view bookmark);

 private:
  void adopt(Protocols protocol);

  Context& context_;
  Protocols chosen_ = Protocols::automatic;
  std::unique_ptr<protocol::Protocol> protocol_;  ///< Chosen by the first byte.
  std::uint64_t unwanted_bytes_ = 0;  ///< What is still to come of a request that has been answered.
  std::size_t awaited_bytes_ = 0;     ///< With less input than this, the protocol would only ask for more.
  std::size_t previewed_bytes_ = 0;   ///< How much of the input has had its keys prefetched.
};

}  // namespace perdure::server
