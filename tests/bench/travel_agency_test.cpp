#include "structures/travel_agency.hpp"

#include <gmock/gmock.h>

#include <map>
#include <set>

#include "audited_arena.hpp"

namespace perdure::bench {
namespace {

using ::testing::HasSubstr;
using ::testing::ThrowsMessage;
using RequestKind = TravelRequest::Kind;

/// Notes the locks that it is asked for, and can lose one write.
struct AgencyAccess : AuditedArena {
  void lock_row(unsigned table, std::uint64_t id) { locked_rows.emplace(table, id); }
  void lock_table(unsigned table) { locked_tables.insert(table); }

  template <class T>
  void write(T& place, const T& value) {
    if (writes_until_loss-- == 0) return;
    store(static_cast<AuditedArena&>(*this), place, value);
  }

  std::set<std::pair<unsigned, std::uint64_t>> locked_rows;
  std::set<unsigned> locked_tables;
  int writes_until_loss = -1;
};

class TravelAgencyTest : public ::testing::Test {
 protected:
  static constexpr std::uint64_t rows = 20;

  TravelAgencyTest() {
    for (unsigned table = 0; table <= customer_table; ++table) {
      for (std::uint64_t id = 0; id < rows; ++id) {
        total_ += access_.transact([&] { return agency_->add_row(access_, table, id, random_); });
      }
    }
  }

  Balance serve(const TravelRequest& request) {
    access_.locked_rows.clear();
    access_.locked_tables.clear();
    const Balance balance = access_.transact([&] { return agency_->serve(access_, request); });
    total_ += balance;
    return balance;
  }

  std::int64_t book(std::uint64_t customer, std::uint64_t car) {
    return serve({RequestKind::reserve, customer, 1, {{{0, car}}}}).reservations;
  }
  std::int64_t update(std::uint64_t car, std::uint64_t price) {
    return serve({RequestKind::update_tables, 0, 1, {{{0, car, price}}}}).seats;
  }
  void expect_check_to_say(const char* complaint) {
    EXPECT_THAT([&] { agency_->check(total_); }, ThrowsMessage<std::runtime_error>(HasSubstr(complaint)));
  }

  AgencyAccess access_;
  TravelAgency* agency_ = access_.transact([&] { return create<TravelAgency>(access_); });
  Random random_{1};
  Balance total_;
};

TEST_F(TravelAgencyTest, StaysConsistentUnderTheMixAndLeaksNothing) {
  std::map<RequestKind, int> kinds;
  for (int step = 0; step < 5000; ++step) {
    const auto request = TravelRequest::draw(random_, rows);
    ++kinds[request.kind];
    serve(request);
  }
  EXPECT_NEAR(kinds[RequestKind::delete_customer], 50, 25);
  EXPECT_NEAR(kinds[RequestKind::update_tables], 50, 25);
  EXPECT_GT(total_.reservations, 100);
  agency_->check(total_);

  for (std::uint64_t id = 0; id < rows; ++id) serve({RequestKind::delete_customer, id});
  for (unsigned table = 0; table < offer_tables; ++table) {
    for (std::uint64_t id = 0; id < rows; ++id) {
      while (serve({RequestKind::update_tables, 0, 1, {{{table, id}}}}).seats != 0) continue;
    }
  }
  agency_->check({});
  EXPECT_EQ(access_.blocks(), 1U);
}

TEST_F(TravelAgencyTest, BooksTheDearerOfferOnce) {
  update(1, 60);
  update(2, 70);
  EXPECT_EQ(serve({RequestKind::reserve, 5, 2, {{{0, 1}, {0, 2}}}}).reservations, 1);
  EXPECT_EQ(book(5, 2), 0);
  EXPECT_EQ(book(5, 1), 1);
}

TEST_F(TravelAgencyTest, NeitherOverbooksNorWithdrawsTakenSeats) {
  EXPECT_EQ(book(0, rows), 0);
  EXPECT_EQ(update(rows, 50), 100);
  for (std::uint64_t customer = 0; customer <= 100; ++customer)
    EXPECT_EQ(book(customer, rows), customer < 100);
  EXPECT_EQ(update(rows, 0), 0);
  agency_->check(total_);
}

TEST_F(TravelAgencyTest, LocksAWholeTableOnlyToChangeItsShape) {
  book(3, 7);
  EXPECT_EQ(access_.locked_rows, (decltype(access_.locked_rows){{0, 7}, {customer_table, 3}}));
  EXPECT_TRUE(access_.locked_tables.empty());
  book(rows, 7);
  EXPECT_EQ(access_.locked_tables, std::set{customer_table});
  update(rows, 50);
  EXPECT_EQ(access_.locked_tables, std::set{0U});
  update(rows, 0);
  EXPECT_EQ(access_.locked_tables, std::set{0U});
}

TEST_F(TravelAgencyTest, CheckFindsHalfABooking) {
  access_.writes_until_loss = 1;
  book(3, 7);
  expect_check_to_say("taken seats and reservations differ");
}

TEST_F(TravelAgencyTest, CheckFindsALostTransaction) {
  access_.writes_until_loss = 0;
  update(7, 50);
  expect_check_to_say("totals");
}

}  // namespace
}  // namespace perdure::bench
