#pragma once

// What clients ask of the travel agency: the low-contention mix of STAMP's vacation.

#include <array>
#include <cstdint>
#include <span>

#include "harness/random.hpp"

namespace perdure::bench {

/// Cars, flights and rooms are tables 0 to 2.
inline constexpr unsigned offer_tables = 3;
inline constexpr unsigned customer_table = offer_tables;

inline std::uint64_t draw_below(Random& random, std::uint64_t limit) {
  return reduce(static_cast<std::uint32_t>(random.next()), limit);
}

inline std::uint64_t draw_price(Random& random) { return 50 + 10 * draw_below(random, 5); }

/// Drawn ahead of its transaction, which may run more than once.
struct TravelRequest {
  enum class Kind { reserve, delete_customer, update_tables };

  struct Query {
    unsigned table = 0;
    std::uint64_t id = 0;
    /// For an update: seats are added at this price, or withdrawn if it is 0.
    std::uint64_t price = 0;
  };

  static constexpr unsigned max_queries = 2;
  static constexpr unsigned queried_percent = 90;
  static constexpr unsigned reserve_percent = 98;

  Kind kind = Kind::reserve;
  std::uint64_t customer = 0;
  std::uint64_t query_count = 0;
  std::array<Query, max_queries> all_queries = {};

  [[nodiscard]] std::span<const Query> queries() const { return {all_queries.data(), query_count}; }

  /// For tables that started with `rows` rows each.
  static TravelRequest draw(Random& random, std::uint64_t rows) {
    const std::uint64_t ids = rows * queried_percent / 100;
    TravelRequest request{.customer = draw_below(random, ids),
                          .query_count = 1 + draw_below(random, max_queries)};
    if (draw_below(random, 100) >= reserve_percent) {
      request.kind = draw_below(random, 2) == 0 ? Kind::delete_customer : Kind::update_tables;
    }
    for (Query& query : std::span(request.all_queries).first(request.query_count)) {
      query = {static_cast<unsigned>(draw_below(random, offer_tables)), draw_below(random, ids)};
      if (request.kind == Kind::update_tables && draw_below(random, 2) == 0) query.price = draw_price(random);
    }
    return request;
  }
};

}  // namespace perdure::bench
