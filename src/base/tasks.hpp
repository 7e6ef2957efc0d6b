#pragma once

#include <atomic>
#include <functional>
#include <list>
#include <thread>
#include <utility>

#include "base/threads.hpp"

namespace perdure {

/// Work that runs on threads of its own. For one thread, which waits for all of it at the end.
class Tasks {
 public:
  Tasks() = default;
  Tasks(const Tasks&) = delete;
  Tasks& operator=(const Tasks&) = delete;
  ~Tasks() {
    for (Task& task : tasks_) task.thread.join();
  }

  /// How many are under way.
  std::size_t count() {
    tasks_.remove_if([](Task& task) {
      if (!task.has_ended) return false;
      task.thread.join();
      return true;
    });
    return tasks_.size();
  }

  /// `work` must not throw. It is destroyed as soon as it returns.
  void start(const char* name, std::function<void()> work) {
    count();
    std::list<Task> added(1);
    Task& task = added.front();
    task.work = std::move(work);
    task.thread = start_background_thread(name, [&task] {
      task.work();
      task.work = nullptr;
      task.has_ended = true;
    });
    tasks_.splice(tasks_.end(), added);
  }

 private:
  struct Task {
    std::function<void()> work;
    std::thread thread;
    std::atomic<bool> has_ended = false;
  };

  std::list<Task> tasks_;
};

}  // namespace perdure
