#include "heap/roots.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "heap/core.hpp"
#include "heap/new_block.hpp"

namespace perdure::detail {
namespace {

constexpr std::size_t max_name_bytes = 255;

void check_name(const HeapCore& core, std::string_view name) {
  if (!name.empty() && name.size() <= max_name_bytes) return;
  fail(ErrorCode::invalid_argument, "{}: a root's name has 1 to {} bytes, not {}", core.path(),
       max_name_bytes, name.size());
}

}  // namespace

RootDirectory::Lock RootDirectory::lock_to_read() {
  core_.isolate(core_.threads().mine(), offsetof(Superblock, first_root));
  return Lock(mutex_);
}

RootDirectory::Lock RootDirectory::lock_to_change() {
  Lock lock = lock_to_read();
  if (const ThreadState& thread = core_.threads().mine(); thread.can_abort) {
    thread.guard_rollback({this,
                           [](void* self) noexcept { static_cast<RootDirectory*>(self)->mutex_.lock(); },
                           [](void* self) noexcept {
                             auto& directory = *static_cast<RootDirectory*>(self);
                             directory.index_.reset();
                             directory.mutex_.unlock();
                           }});
  }
  return lock;
}

RootDirectory::Index& RootDirectory::index() {
  if (index_) return *index_;
  Index index;
  for (Offset at = core_.region().superblock().first_root; at != 0; at = core_.at<RootEntry>(at).next) {
    const auto& entry = core_.at<RootEntry>(at);
    core_.loader().require(at, entry.stored_bytes());
    if (!index.emplace(entry.name(), at).second) fail_damaged(core_.path(), "it lists a root twice");
  }
  return index_.emplace(std::move(index));
}

RootEntry* RootDirectory::entry_named(std::string_view name) {
  check_name(core_, name);
  const auto found = index().find(name);
  return found == index().end() ? nullptr : &core_.at<RootEntry>(found->second);
}

void* RootDirectory::checked_object(const RootEntry& entry, const RootType& type, TypeName names) {
  if (const std::string mismatch = find_mismatch(entry.type(), type, names); !mismatch.empty()) {
    fail(ErrorCode::schema_mismatch,
         "{}: root '{}' cannot be opened: {}. Open it as it was stored, or convert it with migrate",
         core_.path(), entry.name(), mismatch);
  }
  return &core_.at<std::byte>(entry.object);
}

void* RootDirectory::find(std::string_view name, const RootType& type) {
  const auto lock = lock_to_read();
  const RootEntry* const entry = entry_named(name);
  if (entry == nullptr || (unsettled_.contains(name) && !core_.is_in_section())) return nullptr;
  return checked_object(*entry, type, TypeName::must_match);
}

void RootDirectory::settle(ThreadState& thread) noexcept {
  const Lock lock(mutex_);
  std::erase_if(unsettled_, [&](const auto& root) { return root.second == &thread; });
  thread.has_unsettled_roots = false;
}

std::optional<RootType> RootDirectory::stored_type(std::string_view name) {
  const auto lock = lock_to_read();
  const RootEntry* const entry = entry_named(name);
  return entry == nullptr ? std::nullopt : std::optional(entry->type());
}

std::vector<RootInfo> RootDirectory::list() {
  const auto lock = lock_to_read();
  std::vector<RootInfo> roots;
  for (const auto& [name, entry] : index()) roots.push_back(core_.at<RootEntry>(entry).info());
  return roots;
}

Offset RootDirectory::make_entry(std::string_view name, const RootType& type, Space space, Offset object) {
  const RootEntry entry{0,
                        object,
                        type.size_bytes,
                        type.fingerprint,
                        type.version,
                        static_cast<std::uint32_t>(type.name.size()),
                        static_cast<std::uint8_t>(name.size()),
                        static_cast<std::uint8_t>(type.abi.size()),
                        space,
                        {}};
  const Offset block =
      core_.allocate(core_.threads().mine(), Space::container, entry.stored_bytes(), alignof(RootEntry));
  store_unaligned(core_.base() + block, entry);
  char* text = reinterpret_cast<char*>(core_.base() + block + sizeof entry);
  for (const std::string_view part : {name, type.name, type.abi}) text = std::ranges::copy(part, text).out;
  return block;
}

/// Returns the entry of a constructed object. It is not in the list yet.
Offset RootDirectory::make_root(std::string_view name, const RootType& type, Memory memory,
                                Action construct) {
  ThreadState& thread = core_.threads().mine();
  const Space space = type.is_container ? Space::container : core_.space_for(memory);
  NewBlock object(core_, thread, space, type.size_bytes, type.alignment);
  const Offset entry = make_entry(name, type, space, object.offset());
  try {
    if (!Allocator::is_huge(type.size_bytes, type.alignment)) std::memset(object.data(), 0, type.size_bytes);
    construct(object.data());
  } catch (...) {
    core_.allocator().try_deallocate(thread, entry);
    throw;
  }
  object.keep();
  return entry;
}

void RootDirectory::link(Offset entry) {
  Offset& first = core_.region().superblock().first_root;
  auto& added = core_.at<RootEntry>(entry);
  if (ThreadState& thread = core_.threads().mine(); thread.can_abort) {
    unsettled_.insert_or_assign(std::string(added.name()), &thread);
    thread.has_unsettled_roots = true;
  }
  index().insert_or_assign(std::string(added.name()), entry);
  added.next = first;
  core_.declare(core_.threads().mine(), first);
  first = entry;
}

/// Takes an entry out of the list, but not out of the index.
void RootDirectory::unlink(const RootEntry& entry) {
  Offset* link = &core_.region().superblock().first_root;
  while (*link != core_.region().offset_of(&entry)) link = &core_.at<RootEntry>(*link).next;
  core_.declare(core_.threads().mine(), *link);
  *link = entry.next;
}

void RootDirectory::free_root(const RootEntry& entry, Action destruct) {
  ThreadState& thread = core_.threads().mine();
  const bool has_destructor = !entry.type().name.empty();
  if (entry.space != Space::watched && has_destructor)
    core_.declare_for_destructor(thread, entry.object, entry.size_bytes);
  destruct(&core_.at<std::byte>(entry.object));
  core_.allocator().deallocate(thread, entry.object);
  core_.allocator().deallocate(thread, core_.region().offset_of(&entry));
}

void* RootDirectory::find_or_create(std::string_view name, const RootType& type, Memory memory,
                                    Action construct) {
  const auto lock = lock_to_change();
  if (void* const object = find(name, type)) return object;
  const Offset entry = make_root(name, type, memory, construct);
  link(entry);
  return core_.base() + core_.at<RootEntry>(entry).object;
}

void RootDirectory::rename(std::string_view from, std::string_view to) {
  const auto lock = lock_to_change();
  const RootEntry* const entry = entry_named(from);
  if (entry == nullptr)
    fail(ErrorCode::not_found, "{}: cannot rename root '{}': there is none", core_.path(), from);
  if (from == to) return;
  if (entry_named(to) != nullptr) {
    fail(ErrorCode::already_exists, "{}: cannot rename root '{}': there is a root '{}' already", core_.path(),
         from, to);
  }
  link(make_entry(to, entry->type(), entry->space, entry->object));
  unlink(*entry);
  index().erase(index().find(from));
  core_.allocator().deallocate(core_.threads().mine(), core_.region().offset_of(entry));
}

bool RootDirectory::remove(std::string_view name, const RootType& type, Action destruct) {
  const auto lock = lock_to_change();
  const RootEntry* const entry = entry_named(name);
  if (entry == nullptr) return false;
  checked_object(*entry, type, TypeName::must_match);
  unlink(*entry);
  index().erase(index().find(name));
  free_root(*entry, destruct);
  return true;
}

void* RootDirectory::migrate(std::string_view name, const Migration& migration) {
  const auto lock = lock_to_change();
  const RootEntry* const old_entry = entry_named(name);
  if (old_entry == nullptr ||
      find_mismatch(old_entry->type(), migration.new_type, TypeName::must_match).empty()) {
    return find_or_create(name, migration.new_type, Memory::watched, migration.construct_new);
  }
  void* const old_object = checked_object(*old_entry, migration.old_type, TypeName::may_differ);
  const Memory memory = old_entry->space == Space::marked ? Memory::marked : Memory::watched;
  if (memory == Memory::marked) {
    core_.declare_for_destructor(core_.threads().mine(), old_entry->object, old_entry->size_bytes);
  }
  const Offset entry = make_root(name, migration.new_type, memory, migration.construct_new);
  void* const object = core_.base() + core_.at<RootEntry>(entry).object;
  try {
    migration.convert(old_object, object);
  } catch (...) {
    free_root(core_.at<RootEntry>(entry), migration.destruct_new);
    throw;
  }
  link(entry);
  unlink(*old_entry);
  free_root(*old_entry, migration.destruct_old);
  return object;
}

}  // namespace perdure::detail
