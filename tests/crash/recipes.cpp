#include "crash/recipes.hpp"

#include <stdexcept>

namespace perdure::testing {
namespace {

using enum Edit;
using enum Step;

std::vector<Step> repeated(std::size_t times, const std::vector<Step>& steps) {
  std::vector<Step> script;
  for (; times > 0; --times) script.insert(script.end(), steps.begin(), steps.end());
  return script;
}

std::vector<Trial> make_trials() {
  const std::vector<Edit> map = {small_entries, small_entries, large_value, long_key, erase_entries};
  const std::vector<Edit> hash = {hash_tide, hash_entries};
  const std::vector<Edit> mixed = {small_entries, erase_entries, std_containers, marked_memory, block, roots};
  const std::vector<Step> logging = repeated(3, {write, sync, write, sync, write, compact, write, reopen});
  const std::vector<Edit> huge = {huge_block, huge_block, small_entries};
  const std::vector<Step> few_epochs = {write, sync, write, sync, write, compact, write, kill, write, sync};
  return {
      {{"lazy_map", "epoch=manual", map, logging, 1, 4, 3}, 1600},
      {{"eager_map_by_word", "epoch=manual,recovery=eager,granularity=word", map, logging}, 1000},
      {{"hash_map_by_word", "epoch=manual,granularity=word", hash, logging, 1, 4, 1}, 700},
      {{"hash_map_kills", "epoch=manual", hash, repeated(4, {write, kill, write, sync})}, 400},
      {{"hash_map_threads", "epoch=1ms,fold_at=64KiB", hash, {write, reopen, write, write, sync}, 2, 6}, 250},
      {{"watched_memory", "epoch=manual", {std_containers, roots, block}, logging, 1, 4, 2}, 1000},
      {{"compared_memory_by_word", "epoch=manual,tracker=compare,granularity=word", mixed, logging}, 800},
      {{"marked_memory", "epoch=manual,verify_writes=on", {marked_memory, small_entries}, logging}, 600},
      {{"roots", "epoch=manual", {roots}, repeated(4, {write, write, sync}), 1, 4, 1}, 600},
      {{"growth",
        "epoch=manual,max_size=32MiB",
        {distant_block, block, small_entries},
        repeated(2, {write, sync, write, compact, raise_max_size, write, sync})},
       600},
      {{"big_epochs", "epoch=manual", huge, few_epochs, 1, 2}, 200},
      {{"epochs_across_segments", "epoch=manual,fold_at=4MiB", huge, few_epochs, 1, 2}, 200},
      {{"background_folding", "epoch=1ms,fold_at=16KiB", mixed, repeated(12, {write, write, sync})}, 1000},
      {{"threads", "epoch=1ms,fold_at=64KiB", mixed, {write, write, reopen, write, write, sync}, 3, 6}, 800},
      {{"reused_segments", "medium=sim-dax,epoch=manual,fold_at=16KiB", mixed, repeated(24, {write, sync})},
       400},
      {{"backup", "epoch=manual", mixed, {write, compact, write, backup, write, sync}}, 500},
      {{"kills", "epoch=manual", mixed, repeated(6, {write, kill, write, sync})}, 1200},
  };
}

}  // namespace

const std::vector<Trial>& all_trials() {
  static const std::vector<Trial> trials = make_trials();
  return trials;
}

Recipe recipe_named(std::string_view name) {
  for (const Trial& trial : all_trials()) {
    if (trial.recipe.name == name) return trial.recipe;
  }
  throw std::out_of_range(std::string(name));
}

Recipe short_tour() {
  return {"short_tour",
          "epoch=manual,max_size=32MiB",
          {small_entries, std_containers, distant_block},
          {write, sync, write, compact, write, backup, raise_max_size, write, sync, write}};
}

}  // namespace perdure::testing
