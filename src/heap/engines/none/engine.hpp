#pragma once

#include <memory>

#include "heap/engine.hpp"
#include "track/watched_memory.hpp"

namespace perdure::detail::none {

/// `durability=none`: stores nothing. Transactions still roll back.
class Engine final : public detail::Engine {
 public:
  Engine(std::string heap_path, const Region& region, Allocator& allocator)
      : detail::Engine(std::move(heap_path)), region_(region), allocator_(allocator) {}

  void find_watched_changes(SaveOld save) override;
  Ticket commit(ThreadState& thread, Changes& changes) override;

 private:
  const Region& region_;
  Allocator& allocator_;
  /// Made for the first transaction that finds watched memory.
  std::unique_ptr<track::WatchedMemory> watched_;
};

}  // namespace perdure::detail::none
