#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

#include "replica/storage/entry_log.hpp"

namespace perdure::replica {

/// Writes a log on a thread of its own. All that gathers during one commit goes into the next.
class Scribe {
 public:
  using Write = std::function<void(EntryLog&)>;
  struct State {
    /// The first so many writes are durable.
    std::uint64_t done = 0;
    /// If there is one, no more will be, nor will they be looked at.
    std::exception_ptr failure;
  };

  /// `on_news` is called on that thread, whenever the state has changed.
  Scribe(std::unique_ptr<EntryLog> log, std::function<void()> on_news);
  Scribe(const Scribe&) = delete;
  Scribe& operator=(const Scribe&) = delete;
  /// Finishes the writes, and closes the log.
  ~Scribe();

  /// Returns its number, from 1.
  std::uint64_t add(Write write);
  [[nodiscard]] State state() const;
  /// Until all writes are durable, or one has failed.
  State wait();

 private:
  void run();

  std::unique_ptr<EntryLog> log_;
  std::function<void()> on_news_;

  mutable std::mutex mutex_;
  std::condition_variable added_;
  std::condition_variable written_;
  std::vector<Write> waiting_;
  std::uint64_t added_count_ = 0;
  State state_;
  bool is_stopping_ = false;
  std::thread thread_;
};

}  // namespace perdure::replica
