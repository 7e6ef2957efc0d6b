#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "protocol/support/packets.hpp"
#include "support/client.hpp"

namespace perdure::testing {

/// Asks one server, and reports its replies without what must differ from another's:
///
/// - CAS values are numbered in the order of their first appearance.
/// - Times to live are rounded to thousands of seconds, and idle times are left out.
/// - So is the slab class.
class Witness {
 public:
  explicit Witness(std::uint16_t port) : port_(port), text_(port), binary_(connect_binary()) {}

  /// All the replies to some text or meta requests.
  std::string ask_text(std::string_view requests);
  /// All the replies to some binary requests, and then one to a no-op unless the connection was closed.
  std::vector<Packet> ask_binary(std::string_view requests);

  /// The true value, for use in a request. `item` is the arguments of `me`.
  std::uint64_t cas_of(const std::string& item);
  std::map<std::string, std::string> stats(std::string_view group = {}) { return text_.stats(group); }

 private:
  [[nodiscard]] Client connect_binary() const;
  std::uint64_t rank_of(std::uint64_t cas);
  std::string normal_line(std::string_view line);
  std::string normal_field(std::string_view word);

  std::uint16_t port_;
  Client text_;
  Client binary_;
  std::map<std::uint64_t, std::uint64_t> ranks_ = {{0, 0}};
};

}  // namespace perdure::testing
