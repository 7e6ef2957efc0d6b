#pragma once

#include <cstdint>
#include <limits>
#include <string_view>

#include "server/protocol/line.hpp"
#include "server/protocol/turn.hpp"

namespace perdure::server::protocol {

/// How an item's line ends in a metadump, and in the reply to `me`.
void put_item_details(Line& line, std::string_view key, const Item& item);

/// A listing of the items, written a part at a time. It holds no lock between steps.
class Dump {
 public:
  enum class Form { metadump, cachedump };

  explicit Dump(Form form, std::uint64_t max_items = std::numeric_limits<std::uint64_t>::max())
      : form_(form), items_left_(max_items) {}

  /// Returns whether it must take the next step too.
  [[nodiscard]] bool resume(Turn& turn);

  void save(Encoder& fields) const;
  static Dump restore(Decoder& fields);

 private:
  Form form_;
  std::uint64_t items_left_;
  std::uint64_t cursor_ = 0;
};

}  // namespace perdure::server::protocol
