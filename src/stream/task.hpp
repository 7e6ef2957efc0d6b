#pragma once

#include <exception>
#include <functional>
#include <thread>
#include <utility>

#include "base/threads.hpp"

namespace perdure::stream {

/// One piece of work at a time, on a thread of its own.
class Task {
 public:
  Task() = default;
  Task(const Task&) = delete;
  Task& operator=(const Task&) = delete;
  ~Task() {
    if (thread_.joinable()) thread_.join();
  }

  /// The last one has been waited for.
  void start(const char* name, std::function<void()> work) {
    thread_ = start_background_thread(name, [this, work = std::move(work)] {
      try {
        work();
      } catch (...) {
        failure_ = std::current_exception();
      }
    });
  }

  [[nodiscard]] bool is_started() const { return thread_.joinable(); }

  /// Throws what the work threw.
  void wait() {
    if (thread_.joinable()) thread_.join();
    if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
  }

 private:
  std::thread thread_;
  std::exception_ptr failure_;
};

}  // namespace perdure::stream
