#pragma once

// The names in a store, and the locks by which its processes know of each other.

#include <perdure/options.hpp>

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "log/anchor.hpp"
#include "medium/medium.hpp"

namespace perdure::stream {

inline constexpr std::string_view anchor_name = "stream.anchor";
inline constexpr std::string_view segment_prefix = "arrays.";

/// The locks are on the anchor. The writer has this one.
inline constexpr LockRange writer_lock{0, 1};
/// Readers share those of the segments that they need, from `first` through `last`.
inline LockRange segment_locks(std::uint64_t first, std::uint64_t last) {
  return {1 + first, last - first + 1};
}

std::string numbered_name(std::string_view prefix, std::uint64_t number);
/// The numbers of the files that `numbered_name` names, in order.
std::vector<std::uint64_t> numbers_in(const Medium& medium, std::string_view prefix);

std::filesystem::path rank_path(const std::filesystem::path& store, int rank);
/// The ranks that have a directory in `store`, in order.
std::vector<int> list_ranks(const std::filesystem::path& store);

/// The rank's directory, or null if there is none.
std::unique_ptr<Medium> find_rank_directory(const std::filesystem::path& store, int rank, Options options);
/// Creates it and `store` if need be, and makes their names durable.
std::unique_ptr<Medium> make_rank_directory(const std::filesystem::path& store, int rank, Options options);

/// Says whether the store is missing, or only the rank.
[[noreturn]] void fail_no_store(const std::filesystem::path& store, int rank);

}  // namespace perdure::stream
