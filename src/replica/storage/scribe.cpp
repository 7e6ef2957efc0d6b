#include "replica/storage/scribe.hpp"

#include "base/threads.hpp"

namespace perdure::replica {

Scribe::Scribe(std::unique_ptr<EntryLog> log, std::function<void()> on_news)
    : log_(std::move(log)),
      on_news_(std::move(on_news)),
      thread_(start_background_thread("perdure-scribe", [this] {
        try {
          run();
        } catch (...) {
          const std::lock_guard lock(mutex_);
          state_.failure = std::current_exception();
          written_.notify_one();
          on_news_();
        }
      })) {}

Scribe::~Scribe() {
  {
    const std::lock_guard lock(mutex_);
    is_stopping_ = true;
  }
  added_.notify_one();
  thread_.join();
}

std::uint64_t Scribe::add(Write write) {
  std::unique_lock lock(mutex_);
  waiting_.push_back(std::move(write));
  const std::uint64_t number = ++added_count_;
  lock.unlock();
  added_.notify_one();
  return number;
}

Scribe::State Scribe::state() const {
  const std::lock_guard lock(mutex_);
  return state_;
}

Scribe::State Scribe::wait() {
  std::unique_lock lock(mutex_);
  written_.wait(lock, [&] { return state_.done == added_count_ || state_.failure; });
  return state_;
}

void Scribe::run() {
  for (std::vector<Write> taken;; taken.clear()) {
    std::unique_lock lock(mutex_);
    added_.wait(lock, [&] { return !waiting_.empty() || is_stopping_; });
    taken.swap(waiting_);
    lock.unlock();
    if (taken.empty()) return log_->close();
    for (const Write& write : taken) write(*log_);
    log_->commit();
    lock.lock();
    state_.done += taken.size();
    lock.unlock();
    written_.notify_one();
    on_news_();
  }
}

}  // namespace perdure::replica
