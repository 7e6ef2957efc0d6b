// What `Store` does without an open store.

#include <perdure/store.hpp>

#include <algorithm>

#include "stream/options.hpp"
#include "stream/reading/reader.hpp"
#include "stream/stored/directory.hpp"
#include "stream/writing/rank_log.hpp"

namespace perdure {
namespace {

std::uint64_t size_of_files(const std::filesystem::path& directory) {
  std::uint64_t total_bytes = 0;
  for (const auto& entry : std::filesystem::directory_iterator(directory)) {
    if (entry.is_regular_file()) total_bytes += entry.file_size();
  }
  return total_bytes;
}

/// The newest version that all ranks are known to have. Nothing for a rank that is alone.
std::optional<std::int64_t> common_version(const std::filesystem::path& path, const stream::Head& head,
                                           const Options& options) {
  const std::vector<int> ranks = stream::list_ranks(path);
  if (head.identity.ranks <= 1 && ranks.size() <= 1) return std::nullopt;
  // The others may be on other hosts.
  if (ranks.size() < head.identity.ranks) return head.common;
  std::int64_t common = head.durable;
  for (const int rank : ranks) {
    common = std::min(common, stream::Reader::open(path, rank, options)->status().durable);
  }
  return common;
}

}  // namespace

std::vector<int> Store::ranks(const std::filesystem::path& path) { return stream::list_ranks(path); }

StoreReport Store::verify(const std::filesystem::path& path, int rank, const StoreOptions& options) {
  return verify(path, rank, options, [](std::uint64_t /*checked_bytes*/) {});
}

StoreReport Store::verify(const std::filesystem::path& path, int rank, const StoreOptions& options,
                          Progress progress) {
  stream::validate(options);
  try {
    return stream::Reader::open(path, rank, options.shared)->verify(progress);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::damaged) throw;
    return {.problems = {error.what()}};
  }
}

std::uint64_t Store::collect(const std::filesystem::path& path, int rank, const StoreOptions& options) {
  stream::validate(options);
  if (options.shared.readonly) fail(ErrorCode::readonly, "{} cannot be collected readonly", path.string());
  const std::unique_ptr<stream::RankLog> log = stream::RankLog::find(path, rank, options);
  if (!log) stream::fail_no_store(path, rank);
  if (log->cut_off() != 0) fail_damaged(log->path(), "it is cut short, and collecting would make that final");
  const std::uint64_t before_bytes = size_of_files(log->path());
  log->collect(common_version(path, log->head(), options.shared));
  return before_bytes - std::min(before_bytes, size_of_files(log->path()));
}

}  // namespace perdure
