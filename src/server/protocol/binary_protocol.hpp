#pragma once

#include "server/protocol/lookahead.hpp"
#include "server/protocol/turn.hpp"

namespace perdure::server::protocol {

/// Finds the packets, checks their lengths, and passes them to their commands.
class BinaryProtocol final : public Protocol {
 public:
  void serve(Turn& turn) override;
  std::size_t look_ahead(std::string_view input, Store& store) const override {
    return look_ahead_in_packets(input, store);
  }
};

}  // namespace perdure::server::protocol
