#include "heap/loader.hpp"

#include <exception>
#include <utility>

#include "base/threads.hpp"

namespace perdure::detail {

Loader::~Loader() {
  if (!background_.joinable()) return;
  {
    const std::lock_guard lock(mutex_);
    is_stopping_ = true;
  }
  changed_.notify_all();
  background_.join();
}

void Loader::start(const Region& region, ReadChunk read) {
  region_ = &region;
  const Superblock& superblock = region.superblock();
  states_ = std::vector<std::atomic<State>>(superblock.chunk_count());
  for (std::uint64_t chunk = 1; chunk < states_.size(); ++chunk) {
    if (!superblock.entry(chunk).holds_blocks()) continue;
    states_[chunk] = State::missing;
    ++missing_count_;
  }
  if (!is_complete()) read_ = std::move(read);
}

void Loader::finish_in_background() {
  if (is_complete()) return;
  is_running_ = true;
  background_ = start_background_thread("perdure-load", [this] {
    load_the_rest();
    is_running_ = false;
  });
}

void Loader::settle(std::uint64_t chunk, bool wants_content) {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return states_[chunk] != State::loading; });
  if (states_[chunk] == State::ready) return;
  std::exception_ptr failure;
  if (wants_content) {
    states_[chunk] = State::loading;
    lock.unlock();
    try {
      read_(chunk, region_->chunks(chunk));
    } catch (...) {
      failure = std::current_exception();
      release_pages(region_->chunks(chunk));
    }
    lock.lock();
  }
  states_[chunk] = failure ? State::missing : State::ready;
  changed_.notify_all();
  if (failure) std::rethrow_exception(failure);
  if (--missing_count_ == 0) read_ = nullptr;
}

void Loader::load_the_rest() {
  // A program that wants one answer has it, and has closed the heap, before this competes for the disk.
  constexpr std::chrono::milliseconds head_start{25};
  {
    std::unique_lock lock(mutex_);
    changed_.wait_for(lock, head_start, [&] { return is_stopping_ || is_complete(); });
  }
  for (std::uint64_t chunk = 1; chunk < states_.size() && !is_stopping_; ++chunk) {
    try {
      require(chunk * chunk_bytes);
    } catch (const std::exception&) {
      continue;  // The chunk stays missing, so whoever needs it gets the error.
    }
  }
}

}  // namespace perdure::detail
