#include "process/capture/stacks.hpp"

#include <algorithm>

namespace perdure::process {
namespace {

/// A function may use this much below the stack pointer.
constexpr std::uint64_t red_zone_bytes = 128;

/// Whether the C library mapped `region` as this thread's stack, above a guard. It then keeps the thread's
/// own record at the top, and in that the mapping's start, its size and the guard's.
bool is_library_stack(const Thread& thread, const Region& region, const RemoteMemory& memory) {
  const std::uint64_t record = align_down(thread.registers.fs_base, word_bytes);
  if (!region.range.contains(record) || record < thread.registers.rsp) return false;
  std::vector<std::uint64_t> words(std::min(page_size, region.range.end - record) / word_bytes);
  memory.read(record, std::as_writable_bytes(std::span(words)));
  for (std::size_t place = 0; place + 2 < words.size(); ++place) {
    const std::uint64_t end = words[place] + words[place + 1];
    if (words[place + 2] != 0 && words[place] + words[place + 2] == region.range.start && end > record &&
        end <= region.range.end) {
      return true;
    }
  }
  return false;
}

}  // namespace

Stacks find_stacks(const ProcessState& state, const RemoteMemory& memory, bool keeps_whole) {
  Stacks stacks;
  for (const Thread& thread : state.threads) {
    const std::uint64_t pointer = thread.registers.rsp;
    const auto region = std::ranges::upper_bound(state.regions, pointer, {},
                                                 [](const Region& each) { return each.range.end; });
    if (region == state.regions.end() || !region->range.contains(pointer) || !region->is_anonymous())
      continue;
    const bool is_main = region->kind == Region::Kind::main_stack && &thread == &state.threads.front();
    if (!is_main && !is_library_stack(thread, *region, memory)) continue;
    // A handler's stack may be an array in one of this stack's frames.
    const bool is_nested = pointer - thread.signal_stack.start < thread.signal_stack.size_bytes;
    const std::uint64_t lowest =
        std::max(align_down(pointer - red_zone_bytes, word_bytes), region->range.start);
    stacks[region->range.start] = keeps_whole || is_nested ? region->range.start : lowest;
  }
  return stacks;
}

}  // namespace perdure::process
