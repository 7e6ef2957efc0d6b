#include "systems/catalog.hpp"

#include <stdexcept>

#include "systems/perdure_map.hpp"
#include "systems/watched_map.hpp"

namespace perdure::bench {

const std::vector<std::string>& system_names() {
  static const std::vector<std::string> names{
      "perdure", "perdure-none", "perdure-word",    "absl",        "absl-malloc", "lmdb", "lmdb-writemap",
      "rocksdb", "watched-uffd", "watched-compare", "watched-none"};
  return names;
}

std::string join_options(const std::string& first, const std::string& second) {
  return first + (first.empty() || second.empty() ? "" : ",") + second;
}

std::unique_ptr<System> make_system(const std::string& name, const std::filesystem::path& directory,
                                    const std::string& heap_options, Commits commits) {
  const std::filesystem::path path = directory / name;
  const auto with = [&](const char* options) { return join_options(heap_options, options); };
  if (name == "perdure") return std::make_unique<PerdureMap>(path, heap_options);
  if (name == "perdure-none") return std::make_unique<PerdureMap>(path, with("durability=none"));
  if (name == "perdure-word") return std::make_unique<PerdureMap>(path, with("granularity=word"));
  if (name == "absl") return make_absl_btree(AbslMemory::huge_pages);
  if (name == "absl-malloc") return make_absl_btree(AbslMemory::malloc);
  if (name == "lmdb") return make_lmdb(path, LmdbWrites::system_calls);
  if (name == "lmdb-writemap") return make_lmdb(path, LmdbWrites::writemap);
  if (name == "rocksdb") return make_rocksdb(path, commits);
  if (name == "watched-uffd") return make_watched_map(path, with("tracker=userfaultfd"));
  if (name == "watched-compare") return make_watched_map(path, with("tracker=compare"));
  if (name == "watched-none") return make_watched_map(path, with("durability=none"));
  throw std::invalid_argument("there is no system called " + name);
}

}  // namespace perdure::bench
