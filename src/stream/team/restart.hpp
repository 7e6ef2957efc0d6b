#pragma once

// Crash invariant: no rank goes on until all have dropped what is newer than the common version, from their
// logs and from the archive. So two versions of one number never mix.

#include <filesystem>
#include <memory>

#include "stream/team/mirror.hpp"
#include "stream/writing/archive.hpp"

namespace perdure::stream {

/// A writer's parts, ready for the version after the newest that all ranks have.
struct Restart {
  std::unique_ptr<RankLog> log;
  std::unique_ptr<Archive> archive;  ///< Null without the option.
  std::unique_ptr<Mirror> mirror;    ///< Null without a stage, or without another rank.
  int buddy = -1;
  bool buddy_is_remote = false;
  /// The newest version that all ranks have in the archive.
  std::int64_t archived_by_all = 0;
};

/// Collective. If it throws, it does on all ranks. A refusal changes no version.
Restart restart(const std::filesystem::path& store, int rank, const StoreOptions& options, Team& team);

}  // namespace perdure::stream
