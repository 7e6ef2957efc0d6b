#include "replica/machine/executor.hpp"

#include <algorithm>

#include "base/threads.hpp"

namespace perdure::replica {
namespace {

using std::chrono::nanoseconds;

/// Cheaper requests lose more to planning and to each other's caches than they gain.
constexpr nanoseconds least_shared_cost = std::chrono::microseconds(3);
/// The work that is worth waking one more thread for.
constexpr nanoseconds least_share = std::chrono::microseconds(25);

void refuse(Operation& operation, std::string_view reason) {
  operation.outcome = Outcome::refused;
  operation.reply = reason.substr(0, kib);
}

}  // namespace

Executor::Executor(Service& service, unsigned workers, std::optional<std::uint64_t> shuffle_seed)
    : service_(service), crew_(service.commuting() == Commuting::never ? 0 : workers - 1) {
  if (shuffle_seed) shuffler_.emplace(*shuffle_seed);
}

std::size_t Executor::run(std::span<Operation> operations, const Section* section) {
  Clock::time_point start = Clock::now();
  if (operations.size() < 2 || (!shuffler_ && (crew_.size() == 0 || cost_ < least_shared_cost))) {
    for (Operation& operation : operations) run_one(operation);
    note_cost(Clock::now() - start, operations.size());
    return 0;
  }
  schedule_.plan(service_, operations);
  start = Clock::now();
  std::size_t shared = 0;
  std::size_t run_here = 0;
  for (std::size_t number = 0; number < schedule_.wave_count(); ++number) {
    const std::span<std::uint32_t> wave = schedule_.wave(number);
    if (shuffler_) std::ranges::shuffle(wave, *shuffler_);
    const bool is_worth_sharing = shuffler_ || cost_ * wave.size() >= 2 * least_share;
    if (wave.size() > 1 && crew_.size() != 0 && is_worth_sharing) {
      run_here += share(operations, wave, section);
      shared += wave.size();
    } else {
      for (const std::uint32_t place : wave) run_one(operations[place]);
      run_here += wave.size();
    }
  }
  note_cost(Clock::now() - start, run_here);
  return shared;
}

std::size_t Executor::share(std::span<Operation> operations, std::span<const std::uint32_t> wave,
                            const Section* section) {
  std::atomic<std::size_t> next = 0;
  const auto work = [&] {
    std::size_t count = 0;
    for (std::size_t place = 0; (place = next++) < wave.size(); ++count) run_one(operations[wave[place]]);
    return count;
  };
  const auto worthwhile = static_cast<std::size_t>(cost_ * wave.size() / least_share);
  std::size_t run_here = 0;
  crew_.run(
      std::clamp<std::size_t>(worthwhile, 2, wave.size()) - 1, [&] { run_here = work(); },
      [&] {
        const std::optional<Section> joined =
            section == nullptr ? std::nullopt : std::optional(section->join());
        work();
      });
  return run_here;
}

void Executor::note_cost(nanoseconds time, std::size_t count) {
  // It rises slowly, since a thread that has lost its processor makes cheap requests look dear.
  if (count != 0) cost_ = std::min<nanoseconds>(time / count, cost_ + cost_ / 4 + nanoseconds(10));
}

void Executor::run_one(Operation& operation) {
  Outlet* const outlet = operation.outlet;
  if (outlet != nullptr && outlet->made_bytes.load(std::memory_order_relaxed) +
                                   outlet->buffered_bytes.load(std::memory_order_relaxed) >
                               Outlet::max_unsent_bytes) {
    operation.outcome = Outcome::again;
    return;
  }
  try {
    if (operation.is_update()) {
      service_.update(operation.request, operation.reply);
    } else {
      service_.read(operation.request, operation.reply);
    }
    if (operation.reply.size() > max_reply_bytes) {
      refuse(operation, format_text("the request was run, but its reply has {} bytes, above the limit of {}",
                                    operation.reply.size(), max_reply_bytes));
    }
  } catch (const std::bad_alloc&) {
    if (operation.is_update()) throw;
    refuse(operation, "the member has too little memory for this read");
  } catch (const Error& error) {
    // A read has changed nothing, so only damage need stop the member.
    const bool is_fatal = operation.is_update() ? error.code() != ErrorCode::invalid_argument
                                                : error.code() == ErrorCode::damaged;
    if (is_fatal) throw;
    refuse(operation, error.what());
  } catch (const std::exception& failure) {
    refuse(operation, failure.what());
  } catch (...) {
    refuse(operation, "the service threw something that is no std::exception");
  }
  if (outlet != nullptr) outlet->made_bytes.fetch_add(operation.reply.size(), std::memory_order_relaxed);
}

}  // namespace perdure::replica
