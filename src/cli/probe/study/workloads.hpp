#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <string_view>

#include "cli/probe/study/barrier.hpp"

namespace perdure::cli::probe {

/// Runs some operations on a structure, which stays about as full as it was, and returns the mean time of
/// one in nanoseconds.
using Workload = std::function<double(std::size_t count, Barrier barrier)>;

struct StructureKind {
  std::string_view name;
  /// Fills zeroed memory with the structure.
  Workload (*build)(MutableBytes memory);
};

extern const std::array<StructureKind, 4> structure_kinds;

/// What the accesses to an LRU list are like.
struct LruMix {
  /// The share of them that change the list, and so need logging. The others only look.
  unsigned logged_percent = 0;
  /// The share of those that change the object's data too.
  unsigned write_percent = 0;
};

enum class Logging { undo, redo };

inline constexpr std::size_t lru_transaction_operations = 1000;
/// Six links and four words of data for each operation.
inline constexpr std::size_t lru_transaction_words = 10 * lru_transaction_operations;

class LruList;

/// Its count is rounded up to whole transactions. With an idle barrier it does not log either.
Workload lru_workload(LruList& list, MutableBytes log_memory, Logging logging, LruMix mix);

}  // namespace perdure::cli::probe
