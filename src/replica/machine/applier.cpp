#include "replica/machine/applier.hpp"

#include <algorithm>
#include <utility>

namespace perdure::replica {
namespace {

constexpr std::size_t max_waiting_bytes = 32 * mib;
/// No checkpoint is taken during a batch, and none of its replies leaves before its end.
constexpr std::size_t full_batch_bytes = 256 * kib;

std::size_t cost_bytes_of(const Job& job) {
  return sizeof job + job.entry.size() + (job.waiters ? job.waiters->reads.size() : 0);
}

}  // namespace

Applier::Applier(Machine& machine, std::function<void()> on_news,
                 std::function<void(std::exception_ptr)> on_failure)
    : machine_(machine), on_news_(std::move(on_news)), on_failure_(std::move(on_failure)) {
  applying_ = start_background_thread("perdure-apply", [this] { guard(&Applier::apply); });
  try {
    syncing_ = start_background_thread("perdure-keep", [this] { guard(&Applier::keep_durable); });
  } catch (const Error&) {
    stop();
    throw;
  }
}

void Applier::guard(void (Applier::*work)()) {
  try {
    (this->*work)();
  } catch (...) {
    on_failure_(std::current_exception());
  }
  const std::lock_guard lock(mutex_);
  is_stopping_ = true;
  jobs_done_.notify_all();
}

void Applier::push(std::vector<Job>& jobs) {
  {
    std::unique_lock lock(mutex_);
    jobs_done_.wait(lock, [&] { return waiting_bytes_ < max_waiting_bytes || is_stopping_; });
    for (Job& job : jobs) {
      waiting_bytes_ += cost_bytes_of(job);
      jobs_.push_back(std::move(job));
    }
  }
  jobs.clear();
  jobs_added_.notify_one();
}

void Applier::drain() {
  std::unique_lock lock(mutex_);
  jobs_done_.wait(lock, [&] { return waiting_bytes_ == 0 || is_stopping_; });
}

void Applier::apply() {
  std::vector<Job> taken;
  std::unique_lock lock(mutex_);
  while (true) {
    taken.clear();
    jobs_added_.wait(lock, [&] { return !jobs_.empty() || is_stopping_; });
    taken.swap(jobs_);
    for (std::span<const Job> rest = taken; !rest.empty() && !is_stopping_;) {
      lock.unlock();
      std::size_t count = 0;
      std::size_t batch_bytes = 0;
      while (count < rest.size() && batch_bytes < full_batch_bytes)
        batch_bytes += cost_bytes_of(rest[count++]);
      Results results;
      machine_.run(rest.first(count), results);
      rest = rest.subspan(count);
      const bool has_results =
          !results.frames.empty() || !results.digested.empty() || !results.compared.empty();
      if (has_results) {
        lock.lock();
        results_.push_back(std::move(results));
        lock.unlock();
        on_news_();
      }
      lock.lock();
      waiting_bytes_ -= batch_bytes;
      jobs_done_.notify_all();
      if (wanted_position_ != 0) sync_due_.notify_one();
    }
    if (is_stopping_) return;
  }
}

bool Applier::is_durable(std::uint64_t position) {
  const std::lock_guard lock(mutex_);
  if (machine_.durable_position() >= position) return true;
  wanted_position_ = wanted_position_ == 0 ? position : std::min(wanted_position_, position);
  sync_due_.notify_one();
  return false;
}

void Applier::note_progress() {
  const std::lock_guard lock(mutex_);
  if (wanted_position_ != 0) sync_due_.notify_one();
}

void Applier::keep_durable() {
  while (true) {
    {
      std::unique_lock lock(mutex_);
      sync_due_.wait(lock, [&] {
        return (wanted_position_ != 0 && machine_.position() >= wanted_position_) || is_stopping_;
      });
      if (is_stopping_) return;
      // Who waits for a later position asks again at the news.
      wanted_position_ = 0;
    }
    machine_.sync();
    on_news_();
  }
}

std::vector<Results> Applier::take_results() {
  const std::lock_guard lock(mutex_);
  return std::exchange(results_, {});
}

void Applier::stop() {
  {
    const std::lock_guard lock(mutex_);
    is_stopping_ = true;
  }
  jobs_added_.notify_all();
  sync_due_.notify_all();
  if (applying_.joinable()) applying_.join();
  if (syncing_.joinable()) syncing_.join();
}

}  // namespace perdure::replica
