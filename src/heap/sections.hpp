#pragma once

// The sections that a program opens. Unlike a `WriteScope`, they tell a default-constructed allocator
// which heap is meant.

#include "heap/thread_state.hpp"

namespace perdure::detail {

ThreadState& begin_section(HeapCore& core);
/// Null if it would have to wait for the disk.
ThreadState* try_begin_section(HeapCore& core);
ThreadState& join_section(const ThreadState* host);
void end_section(ThreadState& thread) noexcept;

/// The heap of the calling thread's innermost section, if it has one.
HeapCore* innermost_section_heap();

}  // namespace perdure::detail
