#pragma once

// The travel agency's `Access` under each kind of isolation.

#include <perdure/heap.hpp>

#include <array>

#include "structures/travel_agency.hpp"
#include "transactions/heap_pool.hpp"

namespace perdure::bench {

/// A mutex has no shared mode, so a table has many. Any one of them keeps its tree's shape, and guards the
/// rows that hash to it. Changing the shape takes them all.
struct TableLocks {
  struct alignas(64) Stripe {
    mutex guard;
  };
  static constexpr std::size_t stripes = 32;

  std::array<std::array<Stripe, stripes>, customer_table + 1> tables;
};

/// What one attempt at a transaction has to work with.
struct Attempt {
  Heap& heap;
  Transaction& transaction;
  TableLocks& locks;
};

class ExclusiveAccess : public HeapAccess, public NoRowLocks {
 public:
  static constexpr Isolation isolation = Isolation::exclusive;

  explicit ExclusiveAccess(const Attempt& attempt) : HeapAccess(attempt.heap) {}
};

class TwoPhaseAccess : public HeapAccess {
 public:
  static constexpr Isolation isolation = Isolation::two_phase;

  explicit TwoPhaseAccess(const Attempt& attempt)
      : HeapAccess(attempt.heap), transaction_(attempt.transaction), locks_(attempt.locks) {}

  void lock_row(unsigned table, std::uint64_t id) {
    transaction_.lock(locks_.tables[table][id % TableLocks::stripes].guard);
  }
  void lock_table(unsigned table) {
    for (TableLocks::Stripe& stripe : locks_.tables[table]) transaction_.lock(stripe.guard);
  }

 private:
  Transaction& transaction_;
  TableLocks& locks_;
};

class OptimisticAccess : private HeapAccess, public NoRowLocks {
 public:
  static constexpr Isolation isolation = Isolation::optimistic;

  explicit OptimisticAccess(const Attempt& attempt)
      : HeapAccess(attempt.heap), transaction_(attempt.transaction) {}

  using HeapAccess::allocate;
  using HeapAccess::deallocate;

  template <class T>
  T read(const T& place) {
    return transaction_.read(place);
  }
  template <class T>
  void write(T& place, const T& value) {
    transaction_.write(place, value);
  }

 private:
  Transaction& transaction_;
};

}  // namespace perdure::bench
