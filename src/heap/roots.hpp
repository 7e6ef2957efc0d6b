#pragma once

#include <perdure/heap.hpp>

#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "heap/root_entry.hpp"
#include "heap/thread_state.hpp"

namespace perdure::detail {

/// A heap's named roots. Any thread may call any member, and callers of those that change something are
/// in a section already. So the holder of the lock never waits for a checkpoint.
class RootDirectory {
 public:
  using Action = FunctionRef<void(void*)>;

  explicit RootDirectory(HeapCore& core) : core_(core) {}

  /// Null if there is none. Throws if it has another type. Outside a section, a root that may yet be rolled
  /// back is not found.
  void* find(std::string_view name, const RootType& type);
  /// The type that the root was stored with, if there is one. Its views last as long as the root.
  std::optional<RootType> stored_type(std::string_view name);
  std::vector<RootInfo> list();

  void* find_or_create(std::string_view name, const RootType& type, Memory memory, Action construct);
  void rename(std::string_view from, std::string_view to);
  bool remove(std::string_view name, const RootType& type, Action destruct);

  struct Migration {
    const RootType& old_type;
    Action destruct_old;
    const RootType& new_type;
    Action construct_new;
    Action destruct_new;
    FunctionRef<void(void*, void*)> convert;
  };
  void* migrate(std::string_view name, const Migration& migration);

  /// For a thread whose transaction has ended.
  void settle(ThreadState& thread) noexcept;

 private:
  using Index = std::map<std::string, Offset, std::less<>>;
  using Lock = std::unique_lock<std::recursive_mutex>;

  Lock lock_to_read();
  Lock lock_to_change();
  Index& index();
  RootEntry* entry_named(std::string_view name);
  void* checked_object(const RootEntry& entry, const RootType& type, TypeName names);
  Offset make_entry(std::string_view name, const RootType& type, Space space, Offset object);
  Offset make_root(std::string_view name, const RootType& type, Memory memory, Action construct);
  void link(Offset entry);
  void unlink(const RootEntry& entry);
  void free_root(const RootEntry& entry, Action destruct);

  HeapCore& core_;
  std::recursive_mutex mutex_;  ///< A root's constructor may ask for other roots.
  std::optional<Index> index_;
  /// The names that open transactions have given, and their threads.
  std::map<std::string, const ThreadState*, std::less<>> unsettled_;
};

}  // namespace perdure::detail
