#include "replica/machine/machine.hpp"

#include <algorithm>

#include "heap/replication.hpp"

namespace perdure::replica {

Machine::Machine(Heap heap, std::filesystem::path path, const Options& options, Service& service,
                 unsigned workers, std::optional<std::uint64_t> shuffle_seed)
    : path_(std::move(path)),
      options_(options),
      service_(service),
      heap_(std::move(heap)),
      executor_(service, workers, shuffle_seed),
      batch_(service, executor_) {
  open_roots();
}

void Machine::open_roots() {
  service_.open(heap_);
  ledger_.emplace(heap_);
  publish();
  // Opening a heap makes all that it finds durable.
  durable_position_ = position();
}

Ledger& Machine::ledger() {
  if (failure_) std::rethrow_exception(failure_);
  if (!ledger_) fail(ErrorCode::misuse, "{} is closed", path_.string());
  return *ledger_;
}

void Machine::publish() {
  const Ledger::Head& head = ledger().head();
  const std::lock_guard lock(published_mutex_);
  cluster_ = head.cluster;
  tally_ = batch_.tally();
  position_ = head.position;
}

void Machine::found(const Uuid& cluster) {
  const std::lock_guard turn(turn_);
  ledger().head().cluster = cluster;
  ledger().head().position = 0;
  ledger().store_head();
  heap_.sync();
  publish();
  durable_position_ = 0;
}

Uuid Machine::cluster() const {
  const std::lock_guard lock(published_mutex_);
  return cluster_;
}

Tally Machine::tally() const {
  const std::lock_guard lock(published_mutex_);
  return tally_;
}

std::uint64_t Machine::session_count() {
  const std::lock_guard turn(turn_);
  return ledger().session_count();
}

void Machine::throw_if_failed() {
  const std::lock_guard turn(turn_);
  if (failure_) std::rethrow_exception(failure_);
}

void Machine::run(std::span<const Job> jobs, Results& results) {
  const std::lock_guard turn(turn_);
  std::uint64_t spooled = ledger().head().position;
  std::optional<Section> section;
  try {
    if (std::ranges::any_of(jobs, [&](const Job& job) { return job.position > spooled; })) {
      section.emplace(heap_.write());
    }
    run_in_section(jobs, section ? &*section : nullptr, results);
  } catch (...) {
    failure_ = std::current_exception();
    detail::abandon_changes(heap_, failure_);
    throw;
  }
  section.reset();
  std::erase_if(spools_, [](const std::weak_ptr<Spool>& spool) { return spool.expired(); });
  for (const Job& job : jobs) {
    if (job.position <= spooled) continue;
    spooled = job.position;
    for (const std::weak_ptr<Spool>& tapped : spools_) {
      if (const std::shared_ptr<Spool> spool = tapped.lock()) spool->add(job.position, job.entry);
    }
  }
  // Only now, since the entries' memory may go once their position is durable.
  publish();
}

void Machine::run_in_section(std::span<const Job> jobs, const Section* section, Results& results) {
  constexpr std::chrono::milliseconds sweep_interval{20};
  batch_.begin(ledger(), section, results);
  for (const Job& job : jobs) batch_.add(job);
  batch_.settle();
  if (section == nullptr) return;
  ledger().store_head();
  if (const Clock::time_point now = Clock::now(); now >= next_sweep_) {
    ledger().sweep();
    next_sweep_ = now + sweep_interval;
  }
}

bool Machine::replace(const Uuid& cluster, std::uint64_t least_position) {
  const std::lock_guard turn(turn_);
  if (ledger().head().cluster == cluster && position() >= least_position) return false;
  const std::lock_guard alone(heap_mutex_);
  try {
    ledger_.reset();
    heap_.close();
    detail::commit_replacement(path_, options_);
    heap_ = Heap::open(path_, options_);
    open_roots();
    if (ledger().head().cluster != cluster || position() < least_position) {
      fail(ErrorCode::damaged, "{}: another member's copy was not what it was said to be", path_.string());
    }
    return true;
  } catch (...) {
    failure_ = std::current_exception();
    throw;
  }
}

std::uint64_t Machine::tap(const std::shared_ptr<Spool>& spool) {
  const std::lock_guard turn(turn_);
  spools_.push_back(spool);
  return ledger().head().position;
}

void Machine::sync() {
  const std::shared_lock sharing(heap_mutex_);
  const std::uint64_t reached = position();
  heap_.sync();
  std::uint64_t known = durable_position();
  while (known < reached && !durable_position_.compare_exchange_weak(known, reached)) continue;
}

void Machine::close() {
  const std::lock_guard turn(turn_);
  const std::lock_guard alone(heap_mutex_);
  ledger_.reset();
  heap_.close();
}

}  // namespace perdure::replica
