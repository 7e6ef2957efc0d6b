#pragma once

// The undo engine. The heap's file is mapped, and the program changes it in place.
//
// Crash invariants:
//  1. A declared byte's old value is durable in a log before the byte changes, and so is a block's old state
//     before its bit does. Blocks are logged by name, since transactions share the words of a bitmap.
//  2. All that a transaction changed is durable before its log is ended, which is its commit.
//  3. Each change to the allocator's structure is a transaction of its own, which ends before the
//     allocator's mutex is released.
//  4. After a failure, stores no longer reach the file and no log is ended. So the next open takes back
//     whatever was under way, although `will_write` could not stop the program.

#include <memory>
#include <mutex>
#include <vector>

#include "heap/engine.hpp"
#include "heap/engines/undo/files.hpp"

namespace perdure::detail::undo {

class Engine final : public detail::Engine, private StructureLog {
 public:
  /// `files` have been recovered.
  Engine(const HeapParts& heap, Files& files);

  void close() override;
  void begin(Changes& changes) override;
  void save_old(Changes& changes, Offset start, Offset end) override;
  void secure(Changes& changes) override;
  Ticket commit(ThreadState& thread, Changes& changes) override;
  void roll_back(ThreadState& thread, Changes& changes) override;

 private:
  void stop_storing() noexcept override { region_.detach(); }

  void will_change(Offset offset, std::uint64_t size_bytes) noexcept override;
  void clear_chunks(std::uint64_t first, std::uint64_t count) noexcept override;
  void end_change() noexcept override;

  Log& add_thread_log();
  void write_back(const track::RangeSet& ranges) const noexcept;
  void end(Log& log, std::uint64_t allocated_bytes);

  Region& region_;
  Allocator& allocator_;
  Files& files_;
  Lines& lines_;
  std::unique_ptr<Log> structure_log_;
  std::unique_ptr<Log> exclusive_log_;
  track::RangeSet structure_;

  std::mutex logs_mutex_;
  std::vector<std::unique_ptr<Log>> thread_logs_;
};

}  // namespace perdure::detail::undo
