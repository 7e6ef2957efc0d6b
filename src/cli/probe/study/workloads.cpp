#include "cli/probe/study/workloads.hpp"

#include <random>

#include "base/checksum.hpp"
#include "cli/probe/study/binary_tree.hpp"
#include "cli/probe/study/cuckoo_table.hpp"
#include "cli/probe/study/linked_queue.hpp"
#include "cli/probe/study/logs.hpp"
#include "cli/probe/study/lru_list.hpp"
#include "cli/probe/study/red_black_tree.hpp"
#include "cli/probe/timing.hpp"

namespace perdure::cli::probe {
namespace {

std::uint64_t key_number(std::uint64_t number) { return checksum(bytes_of(number)) | 1; }

// Half of all keys are present. An update erases a key if it is there and inserts it if not, so that lasts.
// Of seven operations two insert, two erase and three search.
template <class Set>
Workload build_set(MutableBytes memory) {
  const std::uint64_t key_count = 2 * (memory.size() / Set::bytes_per_key * 19 / 20);
  Set set(memory);
  for (std::uint64_t number = 0; number < key_count / 2; ++number) set.insert(key_number(number), {});
  return [set, key_count, random = std::minstd_rand()](std::size_t count, Barrier barrier) mutable {
    return time_each_ns(count, [&](std::size_t step) {
      const std::uint64_t key = key_number(random() % key_count);
      keep(step % 7 < 3 ? set.contains(key) : set.erase(key, barrier) || set.insert(key, barrier));
    });
  };
}

Workload build_queue(MutableBytes memory) {
  LinkedQueue queue(memory);
  while (queue.push(0, {})) {
  }
  return [queue](std::size_t count, Barrier barrier) mutable {
    const auto pop_and_push = [&](std::size_t /*step*/) { queue.push(queue.pop(barrier) + 1, barrier); };
    return time_each_ns(divide_up(count, 2), pop_and_push) / 2;
  };
}

template <class Log>
double time_transactions(LruList& list, Log log, LruMix mix, std::size_t count, std::minstd_rand& random) {
  const auto transact = [&](std::size_t /*step*/) {
    for (std::size_t operation = 0; operation < lru_transaction_operations; ++operation) {
      const std::uint64_t key = 1 + random() % list.size();
      if (random() % 100 >= mix.logged_percent) {
        keep(list.peek(key, log));
      } else if (random() % 100 >= mix.write_percent) {
        keep(list.read(key, log));
      } else {
        list.write(key, operation, log);
      }
    }
    log.commit();
  };
  return time_each_ns(divide_up(count, lru_transaction_operations), transact) / lru_transaction_operations;
}

}  // namespace

const std::array<StructureKind, 4> structure_kinds = {{{"binary tree", build_set<BinaryTree>},
                                                       {"cuckoo hash", build_set<CuckooTable>},
                                                       {"queue", build_queue},
                                                       {"red-black tree", build_set<RedBlackTree>}}};

Workload lru_workload(LruList& list, MutableBytes log_memory, Logging logging, LruMix mix) {
  return [=, &list, random = std::minstd_rand()](std::size_t count, Barrier barrier) mutable {
    if (barrier.lines == nullptr) return time_transactions(list, NoLog(), mix, count, random);
    if (logging == Logging::undo)
      return time_transactions(list, UndoLog(log_memory, barrier), mix, count, random);
    return time_transactions(list, RedoLog(log_memory, barrier), mix, count, random);
  };
}

}  // namespace perdure::cli::probe
