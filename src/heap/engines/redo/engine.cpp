#include "heap/engines/redo/engine.hpp"

#include <algorithm>
#include <utility>

namespace perdure::detail::redo {

Engine::Engine(const HeapParts& heap, const checkpoint::Snapshot& snapshot, const Options& options)
    : detail::Engine(heap.directory.medium().path()),
      region_(heap.region),
      allocator_(heap.allocator),
      archive_(heap, snapshot, options, *this),
      commits_singly_(heap.directory.medium().tear_bytes() == line_bytes) {
  allocator_.store_structure_in(*this);
  archive_.log().set_segment_limit(archive_.policy().segment_bytes);
  archive_.prefault();
  // Telling readers takes a system call, which costs more than such a commit.
  if (!commits_singly_) return;
  const Clock::duration interval = options.epoch.value_or(std::chrono::milliseconds(64));
  publisher_.start("perdure-publish", [this, interval, published = std::uint64_t{0}]() mutable {
    const std::uint64_t durable = archive_.log().durable_batch();
    if (std::exchange(published, durable) != durable) record_quietly_if_failing([&] { archive_.publish(); });
    return interval;
  });
}

Engine::~Engine() {
  publisher_.stop();
  archive_.folder().stop();
}

void Engine::will_change(Offset offset, std::uint64_t size_bytes) noexcept {
  record_quietly_if_failing([&] { structure_.add(offset, offset + size_bytes); });
  has_structure_changed_.store(true);
}

void Engine::clear_chunks(std::uint64_t first, std::uint64_t count) noexcept {
  release_pages(region_.chunks(first, count));
  record_quietly_if_failing([&] {
    for (std::uint64_t chunk = first; chunk < first + count; ++chunk) cleared_chunks_.push_back(chunk);
  });
  has_structure_changed_.store(true);
}

void Engine::append(log::RecordBuffer& buffer, std::size_t size_bytes) {
  const std::lock_guard lock(log_mutex_);
  archive_.log().append(buffer, size_bytes);
  bytes_until_upkeep_ = 0;
}

void Engine::encode_structure() {
  if (!has_structure_changed_.load()) return;
  const auto flush_part = [&](log::RecordBuffer& buffer, std::size_t size_bytes) {
    append(buffer, size_bytes);
  };
  const std::lock_guard lock(allocator_.structure_mutex());
  has_structure_changed_.store(false);
  for (const std::uint64_t chunk : cleared_chunks_) encoder_.add_zeroed_chunk(chunk, flush_part);
  cleared_chunks_.clear();
  structure_.for_each([&](Offset start, Offset end) {
    // A chunk that has been cleared since may now hold the blocks of a transaction that is still open. It
    // logs them when it commits, and until then they are free.
    const RacyReads racy_reads;
    encoder_.add_exact(start, {region_.base() + start, end - start}, flush_part);
  });
  structure_.clear();
}

void Engine::begin(Changes& /*changes*/) {
  if (is_log_overdue_.load(std::memory_order_relaxed)) [[unlikely]] {
    wait_for_log_room();
  }
}

void Engine::wait_for_log_room() {
  const Clock::time_point start = Clock::now();
  archive_.folder().wait_for_background();
  is_log_overdue_.store(false);
  throttled_ticks_ += (Clock::now() - start).count();
  throw_if_failed();
}

Engine::Ticket Engine::commit(ThreadState& thread, Changes& changes) {
  if (changes.empty()) return encoded_.load();
  const auto flush_part = [&](log::RecordBuffer& buffer, std::size_t size_bytes) {
    append(buffer, size_bytes);
  };
  const std::byte* const base = region_.base();
  std::unique_lock lock(encode_mutex_, std::defer_lock);
  if (!spin_until([&] { return lock.try_lock(); })) lock.lock();
  throw_if_failed();
  Ticket ticket = 0;
  // Under the mutex, so that no flush can commit half of it.
  record_if_failing([&] {
    allocator_words_.clear();
    allocator_.commit(thread, changes.allocated, changes.freed, [&](Offset word) {
      if (allocator_words_.empty() || allocator_words_.back() != word) allocator_words_.push_back(word);
    });
    encode_structure();
    for (const Offset word : allocator_words_)
      encoder_.add_words(word, {base + word, word_bytes}, flush_part);
    const RacyReads racy_reads;  // Readers take locks that lie among these bytes.
    changes.declared.for_each([&](Offset start, Offset end) {
      if (changes.is_concurrent) return encoder_.add_exact(start, {base + start, end - start}, flush_part);
      encoder_.add_words(start, {base + start, end - start}, flush_part);
    });
    ticket = end_encoding();
  });
  return ticket;
}

Engine::Ticket Engine::end_encoding() {
  throw_if_failed();  // A change to the structure may have been dropped.
  if (commits_singly_) {
    write_batch(encoder_);
    return 0;
  }
  return ++encoded_;
}

void Engine::write_batch(checkpoint::DeltaEncoder& encoder) {
  constexpr std::uint64_t max_bytes_between_upkeep = 64 * kib;
  log::Writer& log = archive_.log();
  std::uint64_t written_bytes = sizeof(log::RecordHeader);
  encoder.finish([&](log::RecordBuffer& buffer, std::size_t size_bytes) {
    log.commit(buffer, size_bytes);
    written_bytes += size_bytes;
  });
  if (commits_singly_ && written_bytes < bytes_until_upkeep_) {
    bytes_until_upkeep_ -= written_bytes;
    return;
  }
  const checkpoint::FoldPolicy policy = archive_.policy();
  bytes_until_upkeep_ = std::min(max_bytes_between_upkeep, policy.start_bytes / 8);
  log.set_segment_limit(policy.segment_bytes);
  const log::Amount amount = log.durable_amount();
  if (policy.is_due(amount)) archive_.folder().request();
  if (policy.is_overdue(amount)) is_log_overdue_.store(true);
}

bool Engine::flush() {
  std::unique_lock encoding(encode_mutex_);
  throw_if_failed();
  const Ticket ticket = encoded_.load();
  const std::lock_guard logging(log_mutex_);
  if (ticket == durable_.load()) return true;
  std::swap(encoder_, flushing_);
  encoding.unlock();
  record_if_failing([&] {
    write_batch(flushing_);
    archive_.publish();
  });
  durable_.store(ticket);
  return true;
}

void Engine::await(Ticket ticket) {
  if (durable_.load() < ticket) group_.join([&] { return flush(); });
}

void Engine::sync() {
  Ticket ticket = 0;
  {
    const std::lock_guard lock(encode_mutex_);
    throw_if_failed();
    ticket = encoded_.load();
    if (has_structure_changed_.load()) {
      record_if_failing([&] {
        encode_structure();
        ticket = end_encoding();
      });
    }
  }
  await(ticket);
  if (commits_singly_) archive_.publish();
}

void Engine::compact(Progress progress) {
  sync();
  {
    const std::lock_guard encoding(encode_mutex_);
    const std::lock_guard logging(log_mutex_);
    record_if_failing([&] { archive_.log().leave_segment(); });
  }
  archive_.folder().fold(checkpoint::Folder::Readers::wait_for, progress);
}

void Engine::close() {
  publisher_.stop();
  archive_.folder().stop();
  sync();
  archive_.close();
}

void Engine::add_stats(Stats& stats) const {
  archive_.add_stats(stats);
  stats.throttled = Clock::duration(throttled_ticks_.load());
}

}  // namespace perdure::detail::redo
