#include "stream/stored/directory.hpp"

#include <algorithm>
#include <charconv>

#include "base/error.hpp"

namespace perdure::stream {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view rank_prefix = "rank.";

template <class Number>
Number number_after(std::string_view prefix, std::string_view name) {
  Number number = 0;
  if (name.starts_with(prefix))
    std::from_chars(name.data() + prefix.size(), name.data() + name.size(), number);
  return number;
}

bool directory_exists(const fs::path& path) {
  std::error_code error;
  const fs::file_status status = fs::status(path, error);
  if (status.type() == fs::file_type::not_found) return false;
  if (error) fail_system(error.value(), path.string(), "look for a store");
  if (!fs::is_directory(status)) {
    fail(ErrorCode::not_a_heap, "{} is not a store: a store is a directory, and this is a file",
         path.string());
  }
  return true;
}

bool store_exists(const fs::path& store) {
  if (store.empty() || store.native().find('\0') != std::string::npos) {
    fail(ErrorCode::invalid_argument, "a store's path must not be empty or hold a zero byte");
  }
  std::error_code error;
  if (fs::exists(store / log::AnchorFile::name, error)) {
    fail(ErrorCode::not_a_heap, "{} is a heap, and not a store of arrays", store.string());
  }
  return directory_exists(store);
}

}  // namespace

std::string numbered_name(std::string_view prefix, std::uint64_t number) {
  return format_text("{}{:08}", prefix, number);
}

std::vector<std::uint64_t> numbers_in(const Medium& medium, std::string_view prefix) {
  std::vector<std::uint64_t> numbers;
  for (const std::string& name : medium.list()) {
    const auto number = number_after<std::uint64_t>(prefix, name);
    if (number < log::count_limit && name == numbered_name(prefix, number)) numbers.push_back(number);
  }
  std::ranges::sort(numbers);
  return numbers;
}

fs::path rank_path(const fs::path& store, int rank) {
  if (rank < 0) fail(ErrorCode::invalid_argument, "ranks count from 0, so there is no rank {}", rank);
  return store / format_text("{}{}", rank_prefix, rank);
}

std::vector<int> list_ranks(const fs::path& store) {
  std::vector<int> ranks;
  if (!store_exists(store)) return ranks;
  std::error_code error;
  for (fs::directory_iterator entry(store, error); entry != fs::directory_iterator();
       entry.increment(error)) {
    const int rank = number_after<int>(rank_prefix, entry->path().filename().native());
    if (rank >= 0 && entry->path().filename() == rank_path(store, rank).filename()) ranks.push_back(rank);
  }
  if (error) fail_system(error.value(), store.string(), "list the directory");
  std::ranges::sort(ranks);
  return ranks;
}

std::unique_ptr<Medium> find_rank_directory(const fs::path& store, int rank, Options options) {
  const fs::path path = rank_path(store, rank);
  if (!store_exists(store) || !directory_exists(path)) return nullptr;
  options.create = false;
  return open_medium(path, options);
}

std::unique_ptr<Medium> make_rank_directory(const fs::path& store, int rank, Options options) {
  const fs::path path = rank_path(store, rank);
  std::error_code error;
  if (!store_exists(store) && !fs::exists(fs::absolute(store / "").parent_path().parent_path(), error)) {
    fail(ErrorCode::not_found, "{}: cannot create it: its parent directory does not exist", store.string());
  }
  options.create = true;
  // It holds only directories, which the simulator records one by one.
  open_unrecorded_medium(store, options)->sync_parent();
  std::unique_ptr<Medium> medium = open_medium(path, options);
  medium->sync_parent();
  return medium;
}

void fail_no_store(const fs::path& store, int rank) {
  const std::vector<int> ranks = list_ranks(store);
  if (ranks.empty() || std::ranges::count(ranks, rank) != 0) {
    fail(ErrorCode::not_found, "{}: no such store", store.string());
  }
  fail(ErrorCode::not_found, "{} has no rank {}. Its ranks here run from {} to {}", store.string(), rank,
       ranks.front(), ranks.back());
}

}  // namespace perdure::stream
