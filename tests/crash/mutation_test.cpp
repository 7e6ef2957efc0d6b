// Shows that the oracle can fail, and that no engine has a needless sync or fence. One that succeeds changes
// nothing that an engine can see, so deleting it from a trace is the same as deleting it from the source.
// The same holds for swapping two stores to one line.

#include <fstream>
#include <iostream>
#include <regex>
#include <set>

#include "crash/oracle.hpp"
#include "crash/recipes.hpp"

namespace perdure::testing {
namespace {

namespace fs = std::filesystem;

/// `FILE:LINE` of each call in the engines' source that fences, or syncs a file or a directory.
std::set<std::string> sync_sites_in_source() {
  const std::regex any_sync(R"((\.|->)(sync|sync_parent|fence)\()");
  const std::regex sync_of_a_heap(R"((core\(\)\.|engine_->)sync\()");
  std::set<std::string> sites;
  for (const char* folder : {"src/log", "src/heap"}) {
    for (const auto& entry : fs::recursive_directory_iterator(fs::path(PERDURE_SOURCE_DIR) / folder)) {
      // Only compiled transactions reach those of `clobber`, so tests/compiler takes them out.
      if (!entry.is_regular_file() || entry.path().parent_path().filename() == "clobber") continue;
      // Only a cluster's member replaces its heap, so tests/replica takes those out.
      if (entry.path().filename() == "staging.cpp") continue;
      std::ifstream source(entry.path());
      int number = 1;
      for (std::string line; std::getline(source, line); ++number) {
        if (line.find("sync") == std::string::npos && line.find("fence") == std::string::npos) continue;
        if (!std::regex_search(line, any_sync) || std::regex_search(line, sync_of_a_heap)) continue;
        sites.insert(fs::relative(entry.path(), PERDURE_SOURCE_DIR).string() + ":" + std::to_string(number));
      }
    }
  }
  return sites;
}

std::optional<std::string> find_wrong_state_without(const std::string& site, Recording recording,
                                                    std::uint64_t seed) {
  const auto is_from_site = [&](const sim::Operation& operation) { return operation.site.ends_with(site); };
  std::vector<sim::Operation>& operations = recording.trace.operations;
  const auto first_step =
      static_cast<std::size_t>(std::ranges::find_if(operations, is_from_site) - operations.begin());
  if (std::erase_if(operations, is_from_site) == 0) return std::nullopt;
  return Oracle({.keeps_failure = false}).find_wrong_state(recording, {150, seed, first_step});
}

TEST(Mutation, WithoutAnyOneSyncOrFenceTheOracleFindsAWrongState) {
  const std::set<std::string> sites = sync_sites_in_source();
  std::set<std::string> survivors = sites;
  for (std::uint64_t seed = 1; seed <= 20 && !survivors.empty(); ++seed) {
    for (const Recipe& recipe : {short_tour(), recipe_named("kills"), recipe_named("epochs_across_segments"),
                                 short_tour("engine=undo,medium=sim-dax"), recipe_named("undo_kills"),
                                 recipe_named("redo_dax_kills"), recipe_named("incll_lazy_repair")}) {
      if (survivors.empty()) break;
      const Recording recording = record(recipe, seed);
      for (const sim::Operation& operation : recording.trace.operations) {
        const auto is_its_site = [&](const std::string& site) { return operation.site.ends_with(site); };
        ASSERT_TRUE(operation.site.empty() || operation.kind == sim::Operation::Kind::ordered_store ||
                    std::ranges::any_of(sites, is_its_site))
            << "the search of the source missed " << operation.site;
      }
      std::erase_if(survivors, [&](const std::string& site) {
        const auto wrong = find_wrong_state_without(site, recording, seed);
        if (wrong) std::cout << "Without " << site << ": " << wrong->substr(0, wrong->find('\n')) << '\n';
        return wrong.has_value();
      });
    }
  }
  EXPECT_FALSE(sites.empty());
  EXPECT_THAT(survivors, ::testing::IsEmpty()) << "no workload reaches these calls, or nothing needs them";
}

TEST(Mutation, WithoutItsWriteBacksToTheHeapAnEngineInPlaceIsCaught) {
  for (const char* name : {"undo_mixed", "incll_leaves"}) {
    Recording recording = record(recipe_named(name), 1);
    std::erase_if(recording.trace.operations, [](const sim::Operation& operation) {
      return operation.kind == sim::Operation::Kind::write_back && operation.name == "heap";
    });
    EXPECT_TRUE(Oracle({.keeps_failure = false}).find_wrong_state(recording, {100, 1})) << name;
  }
}

/// A line of the source, by its file and a piece of its text.
struct Statement {
  std::string file;
  std::string text;

  [[nodiscard]] std::string site() const {
    std::ifstream source(fs::path(PERDURE_SOURCE_DIR) / file);
    int number = 1;
    for (std::string line; std::getline(source, line); ++number) {
      if (line.find(text) != std::string::npos) return file + ":" + std::to_string(number);
    }
    throw std::runtime_error(file + " no longer has " + text);
  }
};

/// Two ordered stores to one line, of which the first must be durable no later than the second.
struct OrderedPair {
  std::string name;
  std::string recipe;
  Statement first;
  Statement second;
};

std::ostream& operator<<(std::ostream& stream, const OrderedPair& pair) { return stream << pair.name; }

std::vector<OrderedPair> ordered_pairs() {
  const std::string leaf = "src/containers/masstree/leaf_log.hpp";
  const std::string repair = "src/containers/masstree/leaf_log.cpp";
  const std::string edit = "src/containers/masstree/edit.hpp";
  const std::string link = "src/heap/engines/incll/list_link.hpp";
  const std::string cell = "src/heap/engines/incll/in_line_logs.cpp";
  const Statement order_stamp{leaf, "store(leaf_.order_epoch"};
  const Statement cell_stamp{cell, "store(cell[count], stamp_)"};
  return {
      {"saved_order_and_stamp", "incll_leaves", {leaf, "store(leaf_.saved_order"}, order_stamp},
      {"stamp_and_insert", "incll_leaves", order_stamp, {edit, "order.inserted("}},
      {"stamp_and_erase", "incll_leaves", order_stamp, {edit, ".erased("}},
      {"value_log_and_value",
       "incll_leaves",
       {leaf, "store(field.atomic()"},
       {edit, "set_after_log(node.words"}},
      {"repaired_order_and_its_log",
       "incll_lazy_repair",
       {repair, "store(leaf.order_bits"},
       {repair, "store(leaf.order_epoch"}},
      {"repaired_value_and_its_log",
       "incll_lazy_repair",
       {repair, "store(leaf.words"},
       {repair, "store(field.atomic()"}},
      {"saved_link_and_link", "incll_free_lists", {link, "store(saved_"}, {link, "store(next_"}},
      {"saved_cell_and_stamp", "incll_logged_fields", {cell, "store(cell[count + 1 + at]"}, cell_stamp},
      {"stamp_and_cell", "incll_logged_fields", cell_stamp, {"src/heap/logged.cpp", "store(cell[at]"}},
  };
}

/// Wherever the next ordered store to a line after one from `first_site` is from `second_site`, moves it
/// ahead. Returns the first step that this changes.
std::optional<std::size_t> swap_stores(std::vector<sim::Operation>& operations, const std::string& first_site,
                                       const std::string& second_site) {
  using Kind = sim::Operation::Kind;
  std::optional<std::size_t> first_step;
  for (auto first = operations.begin(); first != operations.end(); ++first) {
    if (!first->site.ends_with(first_site)) continue;
    const auto second = std::find_if(first + 1, operations.end(), [&](const sim::Operation& later) {
      return later.kind == Kind::fence ||
             (later.kind == Kind::ordered_store && later.offset / line_bytes == first->offset / line_bytes);
    });
    if (second == operations.end() || !second->site.ends_with(second_site)) continue;
    // Plain stores are recorded as whole lines, which must now hold the moved word.
    for (sim::Operation& between : std::span(first, second)) {
      const std::uint64_t at = second->offset - between.offset;
      if (between.kind == Kind::store && between.handle == second->handle && at < between.data.size()) {
        std::ranges::copy(second->data, &between.data[at]);
      }
    }
    first_step = first_step.value_or(first - operations.begin());
    first = std::rotate(first, second, second + 1);
  }
  return first_step;
}

class SwappedStores : public ::testing::TestWithParam<OrderedPair> {};

INSTANTIATE_TEST_SUITE_P(Mutation, SwappedStores, ::testing::ValuesIn(ordered_pairs()),
                         [](const auto& each) { return each.param.name; });

TEST_P(SwappedStores, LeaveAWrongState) {
  const OrderedPair& pair = GetParam();
  std::optional<std::string> wrong;
  for (std::uint64_t seed = 1; seed <= 20 && !wrong; ++seed) {
    Recording recording = record(recipe_named(pair.recipe), seed);
    const auto first_step = swap_stores(recording.trace.operations, pair.first.site(), pair.second.site());
    if (first_step)
      wrong = Oracle({.keeps_failure = false}).find_wrong_state(recording, {300, seed, *first_step});
  }
  ASSERT_TRUE(wrong) << "no workload makes these stores, or nothing needs their order";
  std::cout << *wrong << '\n';
}

}  // namespace
}  // namespace perdure::testing
