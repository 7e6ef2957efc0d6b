#include "replica/machine/crew.hpp"

#include <algorithm>
#include <utility>

#include "base/threads.hpp"

namespace perdure::replica {
namespace {

std::exception_ptr failure_of(detail::FunctionRef<void()> work) {
  try {
    work();
    return nullptr;
  } catch (...) {
    return std::current_exception();
  }
}

}  // namespace

Crew::Crew(unsigned helpers) {
  threads_.reserve(helpers);
  const std::exception_ptr failure = failure_of([&] {
    while (threads_.size() < helpers)
      threads_.push_back(start_background_thread("perdure-worker", [this] { serve(); }));
  });
  if (!failure) return;
  stop();
  std::rethrow_exception(failure);
}

void Crew::run(std::size_t wanted, detail::FunctionRef<void()> own, detail::FunctionRef<void()> help) {
  wanted = std::min(wanted, size());
  std::unique_lock lock(mutex_);
  help_ = &help;
  wanted_ = wanted;
  lock.unlock();
  for (; wanted != 0; --wanted) work_offered_.notify_one();
  std::exception_ptr failure = failure_of(own);
  lock.lock();
  wanted_ = 0;
  work_ended_.wait(lock, [&] { return working_ == 0; });
  help_ = nullptr;
  if (failure_) failure = std::exchange(failure_, nullptr);
  if (failure) std::rethrow_exception(failure);
}

void Crew::serve() {
  std::unique_lock lock(mutex_);
  while (true) {
    work_offered_.wait(lock, [&] { return wanted_ != 0 || is_stopping_; });
    if (is_stopping_) return;
    --wanted_;
    ++working_;
    const detail::FunctionRef<void()> help = *help_;
    lock.unlock();
    const std::exception_ptr failure = failure_of(help);
    lock.lock();
    if (failure) failure_ = failure;
    if (--working_ == 0) work_ended_.notify_one();
  }
}

void Crew::stop() {
  {
    const std::lock_guard lock(mutex_);
    is_stopping_ = true;
  }
  work_offered_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

}  // namespace perdure::replica
