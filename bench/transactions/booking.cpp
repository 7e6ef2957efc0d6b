#include "transactions/booking.hpp"

#include <algorithm>
#include <atomic>
#include <future>
#include <numeric>
#include <span>
#include <stdexcept>
#include <vector>

#include "harness/clock.hpp"
#include "transactions/booking_access.hpp"

namespace perdure::bench {
namespace {

/// A row takes up to 64 bytes, and a request adds up to two reservations of 32.
std::uint64_t agency_bytes_for(const BookingRun& run) { return (4 * run.rows + run.requests) * 64; }

class BookingTrial {
 public:
  explicit BookingTrial(const BookingRun& run)
      : run_(run), pool_(run.path, agency_bytes_for(run), run.heap_options) {
    agency_ = pool_.transact([](HeapAccess& access) { return create<TravelAgency>(access); });
    pool_.set_root(agency_);
    for (unsigned table = 0; table <= customer_table; ++table) fill_table(table);
  }

  template <class Access>
  TurnResult measure() {
    pool_.start_run();
    std::vector<std::future<Share>> shares;
    shares.reserve(run_.threads);
    const Stopwatch watch;
    for (unsigned thread = 0; thread < run_.threads; ++thread) {
      shares.push_back(std::async(std::launch::async, [&, thread] { return serve<Access>(thread, watch); }));
    }
    TurnResult result;
    for (auto& future : shares) {
      const Share share = future.get();
      result.operations += share.requests;
      result.commits += share.commits;
      balance_ += share.balance;
    }
    result.seconds = watch.seconds();
    pool_.finish_run(result);
    static_cast<const TravelAgency*>(pool_.root())->check(balance_);
    return result;
  }

 private:
  /// One thread's part of the run.
  struct Share {
    std::uint64_t requests = 0;
    Balance balance;
    CommitFigures commits;
  };

  template <class Access>
  Balance transact(auto body) {
    return pool_.heap().transact(Access::isolation, [&](Transaction& transaction) {
      Access access({pool_.heap(), transaction, locks_});
      return body(access);
    });
  }

  /// In random order, so that neighbours in a tree are not neighbours in memory.
  void fill_table(unsigned table) {
    constexpr std::size_t batch_rows = 4096;
    Random random(~(run_.seed << 8) - table);
    std::vector<std::uint64_t> ids(run_.rows);
    std::iota(ids.begin(), ids.end(), 0);
    for (std::size_t count = ids.size(); count > 1; --count)
      std::swap(ids[count - 1], ids[draw_below(random, count)]);
    for (std::size_t first = 0; first < ids.size(); first += batch_rows) {
      const auto batch = std::span(ids).subspan(first, std::min(batch_rows, ids.size() - first));
      balance_ += transact<ExclusiveAccess>([&](ExclusiveAccess& access) {
        Balance added;
        for (const std::uint64_t id : batch) added += agency_->add_row(access, table, id, random);
        return added;
      });
    }
  }

  /// Threads claim requests a batch at a time, so that all of them work until the end.
  template <class Access>
  Share serve(unsigned thread, const Stopwatch& watch) {
    constexpr std::uint64_t batch_requests = 64;
    Random random((run_.seed << 8) + thread);
    Share share;
    const LineMeter meter;
    while (claimed_.fetch_add(batch_requests) < run_.requests) {
      for (std::uint64_t done = 0; done < batch_requests; ++done) {
        const auto request = TravelRequest::draw(random, run_.rows);
        share.balance += transact<Access>([&](Access& access) { return agency_->serve(access, request); });
      }
      share.requests += batch_requests;
      if (watch.seconds() > run_.max_seconds) break;
    }
    share.commits = meter.read();
    return share;
  }

  TableLocks locks_;
  alignas(64) std::atomic<std::uint64_t> claimed_{0};
  alignas(64) const BookingRun& run_;
  HeapPool pool_;
  TravelAgency* agency_ = nullptr;
  Balance balance_;
};

}  // namespace

TurnResult book_travel(const BookingRun& run) {
  BookingTrial trial(run);
  if (run.isolation == "exclusive") return trial.measure<ExclusiveAccess>();
  if (run.isolation == "two-phase") return trial.measure<TwoPhaseAccess>();
  if (run.isolation == "optimistic") return trial.measure<OptimisticAccess>();
  throw std::invalid_argument("there is no isolation called " + run.isolation);
}

}  // namespace perdure::bench
