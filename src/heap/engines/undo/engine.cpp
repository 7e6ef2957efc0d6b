#include "heap/engines/undo/engine.hpp"

#include <array>

namespace perdure::detail::undo {
namespace {

Entry entry_for(const BlockRef& block, Entry::Kind kind) {
  const std::uint64_t huge_chunks = block.slab == nullptr ? block.size_bytes / chunk_bytes : 0;
  return {block.offset, static_cast<std::uint32_t>(huge_chunks), kind, block.space};
}

/// Allocations ride on whichever fence comes next. Frees wait until none can be taken back.
void add_blocks(Log& log, const Changes& changes) {
  for (; log.logged_allocations < changes.allocated.size(); ++log.logged_allocations) {
    log.add_block(entry_for(changes.allocated[log.logged_allocations], Entry::Kind::allocated));
  }
  if (!changes.is_final || changes.freed.empty() || std::exchange(log.has_logged_frees, true)) return;
  for (const BlockRef& block : changes.freed) log.add_block(entry_for(block, Entry::Kind::freed));
}

}  // namespace

Engine::Engine(const HeapParts& heap, Files& files)
    : detail::Engine(heap.directory.medium().path()),
      region_(heap.region),
      allocator_(heap.allocator),
      files_(files),
      lines_(*heap.directory.medium().lines()) {
  files.start_generation(region_);
  structure_log_ = files.open_log(Files::structure_log, *this);
  exclusive_log_ = files.open_log(Files::exclusive_log, *this);
  allocator_.store_structure_in(*this);
}

void Engine::close() {
  throw_if_failed();
  files_.seal(region_);
}

void Engine::begin(Changes& changes) {
  if (!changes.is_concurrent) {
    changes.undo_log = exclusive_log_.get();
    return;
  }
  if (changes.own_undo_log == nullptr) changes.own_undo_log = &add_thread_log();
  changes.undo_log = changes.own_undo_log;
}

Log& Engine::add_thread_log() {
  const std::lock_guard lock(logs_mutex_);
  record_if_failing(
      [&] { thread_logs_.push_back(files_.open_log(Files::shared_log_count + thread_logs_.size(), *this)); });
  return *thread_logs_.back();
}

void Engine::save_old(Changes& changes, Offset start, Offset end) {
  Log& log = *changes.undo_log;
  const auto save = [&](Offset from, Offset to) {
    log.add_old_bytes(from, {region_.base() + from, to - from});
  };
  // The superblock shares its lines with the allocator's structure, which is never taken back.
  if (changes.is_concurrent || start < chunk_bytes) return save(start, end);
  // A fence costs more than a line does, and the next field is often in the same one.
  log.saved_lines.add(align_down(start, line_bytes), align_up(end, line_bytes), save);
}

void Engine::secure(Changes& changes) {
  if (Log& log = *changes.undo_log; log.has_unsecured()) {
    add_blocks(log, changes);
    log.secure();
  }
  lines_.note_declared_write();
}

void Engine::write_back(const track::RangeSet& ranges) const noexcept {
  Offset done = 0;
  ranges.for_each([&](Offset start, Offset end) {
    start = std::max(start, done);
    if (start >= end) return;
    lines_.write_back({region_.base() + start, end - start});
    done = align_up(end, line_bytes);
  });
}

void Engine::end(Log& log, std::uint64_t allocated_bytes) {
  lines_.fence();
  // Stores and write-backs that came after another thread's failure went nowhere.
  throw_if_failed();
  if (log.is_in_use()) log.end(allocated_bytes);
}

Engine::Ticket Engine::commit(ThreadState& thread, Changes& changes) {
  if (changes.empty()) return 0;
  Log& log = *changes.undo_log;
  add_blocks(log, changes);
  if (log.has_unsecured()) log.secure();
  // An atomic change to a bitmap would wait for any write-back before it, so those all come afterwards.
  const Offset counter = allocator_.counter_word(thread);
  const std::uint64_t allocated_bytes =
      allocator_.commit(thread, changes.allocated, changes.freed, [&](Offset word) {
        if (word != counter)
          record_quietly_if_failing([&] { log.bitmap_words.add(word, word + word_bytes); });
      });
  write_back(changes.declared);
  write_back(log.bitmap_words);
  log.bitmap_words.clear();
  end(log, allocated_bytes);
  return 0;
}

void Engine::roll_back(ThreadState& /*thread*/, Changes& changes) {
  if (!changes.undo_log->is_in_use()) return;
  write_back(changes.declared);
  end(*changes.undo_log, 0);
}

void Engine::will_change(Offset offset, std::uint64_t size_bytes) noexcept {
  record_quietly_if_failing([&] {
    structure_.add(offset, offset + size_bytes, [&](Offset from, Offset to) {
      structure_log_->add_old_bytes(from, {region_.base() + from, to - from});
    });
    if (structure_log_->has_unsecured()) structure_log_->secure();
  });
  lines_.note_declared_write();
}

// Not logged: no block is lost if the change that frees them is taken back. Nor is a hole punched, since
// filling it again could fail with a signal.
void Engine::clear_chunks(std::uint64_t first, std::uint64_t count) noexcept {
  static constexpr std::array<std::byte, block_bytes> zeros{};
  const MutableBytes memory = region_.chunks(first, count);
  for (std::size_t at = 0; at < memory.size(); at += block_bytes) lines_.stream(memory.data() + at, zeros);
}

void Engine::end_change() noexcept {
  if (structure_.empty()) return;
  write_back(structure_);
  structure_.clear();
  record_quietly_if_failing([&] { end(*structure_log_, 0); });
}

}  // namespace perdure::detail::undo
