#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "server/cache/tickets.hpp"
#include "server/protocol/session.hpp"

namespace perdure::server {

/// A connection's replies, in order, until they are sent. One that reports something not yet durable is
/// held, and so are all behind it: an `mn` after quiet writes acknowledges them.
class Outbox {
 public:
  /// Replies are appended to this.
  std::string& bytes() { return bytes_; }

  /// Holds the reply that starts at `start` and runs to the end, which may be empty.
  void hold(std::size_t start, Ticket ticket, Refusal refusal);
  [[nodiscard]] bool is_holding() const { return !holds_.empty(); }

  void release_up_to(Ticket durable);

  /// For a disk that has failed: puts an error in place of each reply that is still held. Returns false if
  /// the connection cannot go on after them.
  bool refuse_held(Ticket durable, std::string_view reason);

  [[nodiscard]] std::string_view sendable() const {
    return std::string_view(bytes_).substr(sent_,
                                           (holds_.empty() ? bytes_.size() : holds_.front().start) - sent_);
  }
  void drop_sent(std::size_t size_bytes);

  [[nodiscard]] bool is_empty() const { return bytes_.empty() && holds_.empty(); }
  /// Whether the connection should stop serving until some of this has gone.
  [[nodiscard]] bool is_full() const {
    return bytes_.size() - sent_ >= max_bytes || holds_.size() >= max_holds;
  }

 private:
  static constexpr std::size_t max_bytes = 256 * kib;
  static constexpr std::size_t max_holds = 4096;

  struct Hold {
    std::size_t start;
    std::size_t end;
    Ticket ticket;
    Refusal refusal;
  };

  std::string bytes_;
  std::size_t sent_ = 0;
  std::vector<Hold> holds_;
};

}  // namespace perdure::server
