// Reads the input as a log payload, and as one run's changes. The library must agree with the model.

#include "base/mapping.hpp"
#include "fuzz/support/delta_model.hpp"
#include "fuzz/support/input.hpp"
#include "heap/engines/checkpoint/delta.hpp"

namespace perdure::fuzz {
namespace {

namespace checkpoint = detail::checkpoint;

void compare_runs(Bytes payload) {
  std::vector<Run> found;
  const bool is_accepted = checkpoint::for_each_run(
      payload, [&](std::uint32_t chunk, Bytes changes) { found.push_back({chunk, changes}); });
  const std::optional<std::vector<Run>> expected = split_into_runs(payload);
  require(is_accepted == expected.has_value(), "just the well-formed payloads are accepted");
  if (!expected) return;
  require(found.size() == expected->size(), "each run is visited");
  for (std::size_t run = 0; run < found.size(); ++run) {
    require(found[run].chunk == (*expected)[run].chunk &&
                same_bytes(found[run].changes, (*expected)[run].changes),
            "a run has its chunk and changes");
  }
}

void compare_changes(Bytes changes) {
  // Not zeros, so that a change to zeros shows.
  constexpr std::size_t filled_bytes = 2 * block_bytes;
  const Mapping actual(detail::chunk_bytes);
  const Mapping expected(detail::chunk_bytes);
  for (const Mapping* const memory : {&actual, &expected}) std::memset(memory->data(), 0x5a, filled_bytes);
  checkpoint::ChunkContent content{actual.bytes(), filled_bytes};
  const bool is_accepted = checkpoint::apply_changes(changes, content);
  require(is_accepted == replay(changes, expected.bytes()), "just the well-formed changes are accepted");
  if (!is_accepted) return;
  require(same_bytes(actual.bytes(), expected.bytes()), "changes have their documented effect");
  require(is_all_zero(actual.bytes().subspan(content.used_bytes)), "all past used_bytes is zeros");
  for (std::size_t block = filled_bytes / block_bytes; block * block_bytes < content.used_bytes; ++block) {
    require(content.changed_blocks[block] ||
                is_all_zero(actual.bytes().subspan(block * block_bytes, block_bytes)),
            "a fold would write each block that has changed");
  }
}

}  // namespace
}  // namespace perdure::fuzz

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const perdure::Bytes input = std::as_bytes(std::span(data, size));
  perdure::fuzz::compare_runs(input);
  perdure::fuzz::compare_changes(input);
  return 0;
}
