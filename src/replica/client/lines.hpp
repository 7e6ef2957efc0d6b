#pragma once

#include <deque>

#include "replica/client/pipeline.hpp"
#include "replica/options.hpp"

namespace perdure::replica {

/// A pipeline to the leader, and for stale reads one to any member. Replies come in the order of the
/// requests.
class Lines {
 public:
  Lines(std::string_view service, ClientOptions options)
      : options_(checked(std::move(options))),
        to_leader_(service, options_, Reads::linearizable),
        to_any_(service, options_, Reads::stale) {}

  void push(bool is_update, std::string_view request) {
    check_request_size(request);
    Pipeline& line = is_update || options_.reads == Reads::linearizable ? to_leader_ : to_any_;
    line.push(is_update, request);
    order_.push_back(&line);
  }

  void flush() {
    if (to_leader_.size() != 0) to_leader_.flush();
    if (to_any_.size() != 0) to_any_.flush();
  }

  /// As `Pipeline::await`.
  std::optional<std::string_view> await(int interrupter = -1) {
    Pipeline* const line = order_.front();
    order_.pop_front();
    // So that the other line's requests do not wait for this reply before they leave.
    Pipeline& other = line == &to_leader_ ? to_any_ : to_leader_;
    if (other.has_new_requests()) other.flush();
    const std::optional<std::string_view> reply = line->await(interrupter);
    if (!reply) order_.push_front(line);
    return reply;
  }

  std::string call(bool is_update, std::string_view request) {
    if (size() != 0)
      fail(ErrorCode::misuse, "first receive the replies to the {} requests that were sent", size());
    push(is_update, request);
    return std::string(await().value_or(""));
  }

  [[nodiscard]] std::size_t size() const { return order_.size(); }

 private:
  ClientOptions options_;
  Pipeline to_leader_;
  Pipeline to_any_;
  std::deque<Pipeline*> order_;
};

}  // namespace perdure::replica
