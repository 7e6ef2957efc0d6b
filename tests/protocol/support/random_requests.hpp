#pragma once

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <random>
#include <string>
#include <string_view>

#include "protocol/support/packets.hpp"

namespace perdure::testing {

/// Requests on a few keys, so that they meet each other's items. Equal seeds give equal requests, but for
/// the CAS values in them. All expiries have passed or are whole thousands of seconds away, so that replies
/// do not depend on the second.
class RandomRequests {
 public:
  /// Gives the CAS value of an item, or any number if it is missing. Its argument is as for `me`.
  using CasLookup = std::function<std::uint64_t(const std::string&)>;

  RandomRequests(std::uint64_t seed, std::uint32_t now, CasLookup cas_of)
      : random_(seed), now_(now), cas_of_(std::move(cas_of)) {}

  /// Whether some values are about as large as an item can be by default.
  bool has_large_values = false;

  std::string classic();
  std::string meta();
  /// A damaged classic or meta request. Whatever it is taken for, the next request starts afresh.
  std::string bad_text();

  Packet binary();
  /// It may close the connection, but is otherwise answered in full.
  std::string bad_binary();

  std::uint64_t below(std::uint64_t limit) { return random_() % limit; }

 private:
  bool one_in(std::uint64_t count) { return below(count) == 0; }
  std::string one_of(std::initializer_list<std::string_view> choices);

  std::string key();
  std::string value(std::size_t key_bytes);
  std::uint64_t number();
  std::uint32_t client_flags();
  std::int64_t expiry();
  /// The item's own, or an older or a newer one.
  std::uint64_t cas_near(const std::string& item);
  std::string meta_flags(std::string letters, std::string_view modes, const std::string& item);
  std::string bad_word();

  std::mt19937_64 random_;
  std::uint32_t now_;
  CasLookup cas_of_;
};

}  // namespace perdure::testing
