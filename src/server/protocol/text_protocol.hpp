#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

#include "server/protocol/dump.hpp"
#include "server/protocol/lookahead.hpp"
#include "server/protocol/retrieval.hpp"
#include "server/protocol/turn.hpp"

namespace perdure::server::protocol {

/// The classic and the meta commands, which share a connection. This finds the lines and their commands.
class TextProtocol final : public Protocol {
 public:
  /// A longer line closes the connection, unless it is a retrieval. This is all that memcached can buffer.
  static constexpr std::size_t max_line_bytes = 16 * kib;
  /// A longer retrieval is served before its end has been seen.
  static constexpr std::size_t max_whole_retrieval_bytes = 64 * kib;

  void serve(Turn& turn) override;
  std::size_t look_ahead(std::string_view input, Store& store) const override {
    return look_ahead_in_lines(input, store);
  }
  [[nodiscard]] bool is_between_requests() const override { return !retrieval_ && !dump_; }
  void save(Encoder& fields) const override;
  void restore(Decoder& fields) override;

 private:
  void serve_line(Turn& turn, std::string_view line);
  void serve_unfinished_line(Turn& turn, std::string_view start);

  /// This much of the input is known to hold no newline.
  std::size_t scanned_bytes_ = 0;
  /// The request that is under way, if it takes several steps.
  std::optional<Retrieval> retrieval_;
  std::optional<Dump> dump_;
};

}  // namespace perdure::server::protocol
