#include <absl/container/btree_map.h>
#include <sys/mman.h>

#include <memory_resource>
#include <mutex>
#include <shared_mutex>

#include "harness/driver.hpp"
#include "systems/peers.hpp"

namespace perdure::bench {
namespace {

using Tree = absl::btree_map<std::uint64_t, std::uint64_t, std::less<>,
                             std::pmr::polymorphic_allocator<std::pair<const std::uint64_t, std::uint64_t>>>;

/// Perdure asks for huge pages and `malloc` does not, which would decide a race of cache misses.
class HugePages final : public std::pmr::memory_resource {
  void* do_allocate(std::size_t size_bytes, std::size_t /*alignment*/) override {
    void* start = mmap(nullptr, size_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED) throw std::bad_alloc();
    madvise(start, size_bytes, MADV_HUGEPAGE);
    return start;
  }

  void do_deallocate(void* start, std::size_t size_bytes, std::size_t /*alignment*/) override {
    munmap(start, size_bytes);
  }

  [[nodiscard]] bool do_is_equal(const memory_resource& other) const noexcept override {
    return this == &other;
  }
};

struct NoMutex {
  void lock() {}
  void unlock() {}
  void lock_shared() {}
  void unlock_shared() {}
};

template <class Mutex>
struct BtreeClient {
  Tree& tree;
  Mutex& mutex;

  [[nodiscard]] std::optional<std::uint64_t> get(std::uint64_t key) const {
    const std::shared_lock lock(mutex);
    const auto found = tree.find(key);
    if (found == tree.end()) return std::nullopt;
    return found->second;
  }

  void put(std::uint64_t key, std::uint64_t value) const {
    const std::lock_guard lock(mutex);
    tree.insert_or_assign(key, value);
  }

  template <class Visit>
  void scan(std::uint64_t from, Visit visit) const {
    const std::shared_lock lock(mutex);
    auto entry = tree.lower_bound(from);
    for (const auto end = tree.end(); entry != end && visit(entry->first, entry->second);) ++entry;
  }

  void sync() const {}  // Volatile: nothing becomes durable.
};

class AbslBtree final : public System {
 public:
  explicit AbslBtree(AbslMemory memory)
      : memory_(memory),
        tree_(memory == AbslMemory::huge_pages ? &arena_ : std::pmr::new_delete_resource()) {}

  [[nodiscard]] std::string describe() const override {
    return std::string("volatile absl::btree_map<uint64_t, uint64_t>, nodes ") +
           (memory_ == AbslMemory::huge_pages ? "on huge pages" : "from malloc") +
           "; a shared mutex only when several threads run and some write";
  }

  void load(std::uint64_t count) override {
    for (std::uint64_t index = 0; index < count; ++index)
      tree_.emplace(key_at(index), value_for(key_at(index)));
    keys_ = KeySpace(count);
  }

  TurnResult run(const Turn& turn) override {
    const bool needs_lock = turn.threads > 1 && turn.workload.write_percent > 0;
    return needs_lock ? run_under<std::shared_mutex>(turn) : run_under<NoMutex>(turn);
  }

 private:
  template <class Mutex>
  TurnResult run_under(const Turn& turn) {
    Mutex mutex;
    return drive(keys_, turn, [&] { return BtreeClient<Mutex>{tree_, mutex}; });
  }

  AbslMemory memory_;
  HugePages huge_pages_;
  // No workload erases, so an arena that never frees wastes nothing.
  std::pmr::monotonic_buffer_resource arena_{std::size_t{64} << 20, &huge_pages_};
  Tree tree_;
  KeySpace keys_;
};

}  // namespace

std::unique_ptr<System> make_absl_btree(AbslMemory memory) { return std::make_unique<AbslBtree>(memory); }

}  // namespace perdure::bench
