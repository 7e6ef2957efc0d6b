#pragma once

// A travel-booking database after STAMP's vacation. Besides what access.hpp lists, its `Access` has:
//
//   void lock_row(unsigned table, std::uint64_t id);  // before that row is looked up, read or changed
//   void lock_table(unsigned table);                  // before a row is added or removed

#include <array>
#include <cstdint>
#include <unordered_map>

#include "structures/red_black_tree.hpp"
#include "structures/travel_request.hpp"

namespace perdure::bench {

/// For an `Access` that keeps others away by other means.
struct NoRowLocks {
  static void lock_row(unsigned /*table*/, std::uint64_t /*id*/) {}
  static void lock_table(unsigned /*table*/) {}
};

/// What transactions have added to the database, less what they have removed.
struct Balance {
  std::int64_t seats = 0;
  std::int64_t reservations = 0;

  Balance& operator+=(const Balance& other) {
    seats += other.seats;
    reservations += other.reservations;
    return *this;
  }
  bool operator==(const Balance&) const = default;
};

class TravelAgency {
 public:
  /// Seats come and go in lots of this many.
  static constexpr std::int64_t lot_seats = 100;

  /// Does all that one transaction does.
  Balance serve(auto& access, const TravelRequest& request) {
    if (request.kind == TravelRequest::Kind::reserve) return reserve_dearest(access, request);
    if (request.kind == TravelRequest::Kind::delete_customer)
      return delete_customer(access, request.customer);
    Balance balance;
    for (const Query& query : request.queries()) {
      balance += query.price == 0 ? withdraw_lot(access, query) : add_seats(access, query, lot_seats);
    }
    return balance;
  }

  /// Fills one row of a new database.
  Balance add_row(auto& access, unsigned table, std::uint64_t id, Random& random) {
    if (table == customer_table) {
      find_or_add_customer(access, id);
      return {};
    }
    const auto lots = static_cast<std::int64_t>(1 + draw_below(random, 5));
    return add_seats(access, {table, id, draw_price(random)}, lots * lot_seats);
  }

  /// Throws unless the trees are sound, each taken seat has one reservation, and the totals are `expected`.
  void check(const Balance& expected) const {
    Balance found;
    std::unordered_map<std::uint64_t, std::int64_t> reserved;
    customers_.check([&](std::uint64_t /*id*/, const Customer& customer) {
      for (const Reservation* one = customer.first; one != nullptr; one = one->next) {
        require_sound(one->next == nullptr || one->offer < one->next->offer, "reservations are out of order");
        ++reserved[one->offer];
        ++found.reservations;
      }
    });
    for (unsigned table = 0; table < offer_tables; ++table) {
      offers_[table].check([&](std::uint64_t id, const Offer& offer) {
        const auto entry = reserved.extract(offer_code(table, id));
        require_sound(offer.taken == (entry ? entry.mapped() : 0), "taken seats and reservations differ");
        require_sound(offer.seats > 0 && offer.taken <= offer.seats, "an offer is empty or overbooked");
        found.seats += offer.seats;
      });
    }
    require_sound(reserved.empty(), "a reservation is for an offer that does not exist");
    require_sound(found == expected, "the totals are not those of the transactions that committed");
  }

 private:
  using Query = TravelRequest::Query;

  struct Offer {
    std::int64_t taken;
    std::int64_t seats;
    std::uint64_t price;
  };

  /// In a list that is sorted by `offer`.
  struct Reservation {
    Reservation* next;
    std::uint64_t offer;
    std::uint64_t price;
  };

  struct Customer {
    Reservation* first = nullptr;
  };

  static std::uint64_t offer_code(unsigned table, std::uint64_t id) { return id * offer_tables + table; }

  Offer* find_offer(auto& access, unsigned table, std::uint64_t id) {
    access.lock_row(table, id);
    return offers_[table].find(access, id);
  }

  Customer& find_or_add_customer(auto& access, std::uint64_t id) {
    access.lock_row(customer_table, id);
    if (Customer* customer = customers_.find(access, id)) return *customer;
    access.lock_table(customer_table);
    customers_.insert(access, id, {});
    return *customers_.find(access, id);
  }

  /// Of the offers that the request names, books the dearest in each table.
  Balance reserve_dearest(auto& access, const TravelRequest& request) {
    struct Choice {
      Offer* offer = nullptr;
      std::uint64_t code = 0;
      std::uint64_t price = 0;
    };
    std::array<Choice, offer_tables> choices;
    for (const Query& query : request.queries()) {
      Offer* offer = find_offer(access, query.table, query.id);
      const std::uint64_t price = offer == nullptr ? 0 : load(access, offer->price);
      if (price > choices[query.table].price)
        choices[query.table] = {offer, offer_code(query.table, query.id), price};
    }
    Balance balance;
    Customer* customer = nullptr;
    for (const auto& [offer, code, price] : choices) {
      if (offer == nullptr) continue;
      if (customer == nullptr) customer = &find_or_add_customer(access, request.customer);
      const std::int64_t taken = load(access, offer->taken);
      if (taken == load(access, offer->seats) || !add_reservation(access, *customer, code, price)) continue;
      store(access, offer->taken, taken + 1);
      ++balance.reservations;
    }
    return balance;
  }

  /// False if the customer has booked that offer already.
  static bool add_reservation(auto& access, Customer& customer, std::uint64_t offer, std::uint64_t price) {
    Reservation** link = &customer.first;
    Reservation* next = nullptr;
    for (; (next = load(access, *link)) != nullptr; link = &next->next) {
      const std::uint64_t booked = load(access, next->offer);
      if (booked == offer) return false;
      if (booked > offer) break;
    }
    store(access, *link, create<Reservation>(access, next, offer, price));
    return true;
  }

  Balance delete_customer(auto& access, std::uint64_t id) {
    access.lock_table(customer_table);
    const Customer* customer = customers_.find(access, id);
    if (customer == nullptr) return {};
    Balance balance;
    for (Reservation* one = load(access, customer->first); one != nullptr; --balance.reservations) {
      const std::uint64_t code = load(access, one->offer);
      Offer* offer = find_offer(access, static_cast<unsigned>(code % offer_tables), code / offer_tables);
      require_sound(offer != nullptr, "a transaction saw a reservation without its offer");
      store(access, offer->taken, load(access, offer->taken) - 1);
      access.deallocate(std::exchange(one, load(access, one->next)));
    }
    customers_.erase(access, id);
    return balance;
  }

  Balance add_seats(auto& access, const Query& query, std::int64_t seats) {
    if (Offer* offer = find_offer(access, query.table, query.id)) {
      const Offer before = load(access, *offer);
      store(access, *offer, {before.taken, before.seats + seats, query.price});
    } else {
      access.lock_table(query.table);
      offers_[query.table].insert(access, query.id, {0, seats, query.price});
    }
    return {.seats = seats};
  }

  /// Only free seats are withdrawn. An offer goes with its last seat.
  Balance withdraw_lot(auto& access, const Query& query) {
    Offer* offer = find_offer(access, query.table, query.id);
    if (offer == nullptr) return {};
    const std::int64_t left = load(access, offer->seats) - lot_seats;
    if (left < load(access, offer->taken)) return {};
    if (left > 0) {
      store(access, offer->seats, left);
    } else {
      access.lock_table(query.table);
      offers_[query.table].erase(access, query.id);
    }
    return {.seats = -lot_seats};
  }

  std::array<RedBlackTree<Offer>, offer_tables> offers_;
  RedBlackTree<Customer> customers_;
};

}  // namespace perdure::bench
