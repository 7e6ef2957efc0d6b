#pragma once

// The systems that Perdure is compared with, each at its best settings.

#include <chrono>
#include <filesystem>
#include <memory>

#include "harness/system.hpp"

namespace perdure::bench {

/// How often a durable peer makes its writes durable: Perdure's default epoch.
inline constexpr std::chrono::milliseconds peer_epoch{64};

enum class AbslMemory { huge_pages, malloc };
std::unique_ptr<System> make_absl_btree(AbslMemory memory);

enum class LmdbWrites { system_calls, writemap };
std::unique_ptr<System> make_lmdb(const std::filesystem::path& directory, LmdbWrites writes);

/// Which kind of turn RocksDB is tuned for. It can run only that kind.
enum class Commits { each_epoch, each_write };
std::unique_ptr<System> make_rocksdb(const std::filesystem::path& directory, Commits commits);

}  // namespace perdure::bench
