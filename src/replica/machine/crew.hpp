#pragma once

#include <perdure/detail/function_ref.hpp>

#include <condition_variable>
#include <exception>
#include <mutex>
#include <thread>
#include <vector>

namespace perdure::replica {

/// Threads that help one other thread with its work.
class Crew {
 public:
  explicit Crew(unsigned helpers);
  Crew(const Crew&) = delete;
  Crew& operator=(const Crew&) = delete;
  ~Crew() { stop(); }

  [[nodiscard]] std::size_t size() const { return threads_.size(); }

  /// Runs `own` here, and `help` on up to `wanted` helpers: on those that wake before `own` has returned.
  /// Waits for all that began, and throws what one of them threw.
  void run(std::size_t wanted, detail::FunctionRef<void()> own, detail::FunctionRef<void()> help);

 private:
  void serve();
  void stop();

  std::mutex mutex_;
  std::condition_variable work_offered_;
  std::condition_variable work_ended_;
  const detail::FunctionRef<void()>* help_ = nullptr;
  std::size_t wanted_ = 0;
  std::size_t working_ = 0;
  std::exception_ptr failure_;
  bool is_stopping_ = false;
  std::vector<std::thread> threads_;
};

}  // namespace perdure::replica
