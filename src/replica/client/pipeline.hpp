#pragma once

// A client's requests, from the first try to the reply, over one connection at a time.
//
// Why an update takes effect once:
//  1. Updates are numbered within a session, and a retry keeps both numbers.
//  2. A new connection sends all unanswered requests again, in order.
//  3. A session is replaced only while none of its updates that were sent is unanswered.

#include <perdure/replica/client.hpp>

#include <deque>
#include <optional>
#include <string>
#include <string_view>

#include "net/link.hpp"
#include "replica/client/search.hpp"

namespace perdure::replica {

class Pipeline {
 public:
  /// With `Reads::stale` it takes only reads, and any member serves them.
  Pipeline(std::string_view service, const ClientOptions& options, Reads reads);
  Pipeline(const Pipeline&) = delete;
  Pipeline& operator=(const Pipeline&) = delete;
  ~Pipeline();

  /// The request is within `max_request_bytes`.
  void push(bool is_update, std::string_view request);
  void flush();

  /// The oldest request's reply, which lasts until the next call. Throws `Error` if that request has failed.
  /// Gives nothing if the descriptor `interrupter` became readable first.
  std::optional<std::string_view> await(int interrupter = -1);

  [[nodiscard]] std::size_t size() const { return requests_.size(); }
  [[nodiscard]] bool has_new_requests() const { return unstamped_ != 0; }

 private:
  struct Pending {
    /// Among the bytes of all requests so far.
    std::uint64_t offset = 0;
    std::size_t size_bytes = 0;
    /// 0 for a read.
    std::uint64_t number = 0;
    Clock::time_point start{};
  };

  [[nodiscard]] std::string_view bytes_of_request(const Pending& request) const {
    return std::string_view(bytes_).substr(request.offset - first_offset_, request.size_bytes);
  }
  Clock::time_point stamp();
  void connect(Clock::time_point deadline);
  void disconnect();
  void drop(const std::string& problem);
  void send();
  /// If not, asks for a session as soon as it may.
  [[nodiscard]] bool has_session_for(std::uint64_t number);
  std::optional<std::string_view> take_reply();
  void take_frame(const net::Frame& frame);
  /// False if interrupted.
  bool sleep(Clock::time_point deadline, int interrupter);
  void pop();
  [[noreturn]] void give_up(const Error& error);

  Reads reads_;
  std::chrono::milliseconds timeout_;
  Search search_;

  std::deque<Pending> requests_;
  /// Theirs, from `first_offset_` on.
  std::string bytes_;
  std::uint64_t first_offset_ = 0;
  /// How many of the newest have no `start` yet.
  std::size_t unstamped_ = 0;
  std::uint64_t next_number_ = 1;
  std::uint64_t first_unanswered_ = 1;
  /// Updates below this have left at some time.
  std::uint64_t first_unsent_ = 1;
  std::size_t window_ = max_window_requests;
  Clock::time_point last_reply_;

  std::uint64_t session_ = 0;
  bool has_session_expired_ = true;
  /// Until then, the session is sure to last for a request's retries.
  Clock::time_point session_trusted_until_;
  std::chrono::milliseconds session_lifetime_{};

  // Of the present connection.
  std::optional<net::Link> link_;
  /// The oldest requests, which it has sent.
  std::size_t sent_ = 0;
  std::size_t sent_bytes_ = 0;
  /// Replies still to come for requests that were given up.
  std::size_t unwanted_replies_ = 0;
  bool is_opening_session_ = false;
  bool has_pinged_ = false;
  Clock::time_point last_heard_;
  Decoder replies_{{}, "a message"};
  Encoder out_;
};

/// Throws unless the request is within `max_request_bytes`.
void check_request_size(std::string_view request);

}  // namespace perdure::replica
