#pragma once

#include "server/protocol/turn.hpp"

namespace perdure::server::protocol {

/// Finds the packets, checks their lengths, and passes them to their commands.
class BinaryProtocol final : public Protocol {
 public:
  void serve(Turn& turn) override;
};

}  // namespace perdure::server::protocol
