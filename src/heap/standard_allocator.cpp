// What `perdure::allocator<T>` calls.

#include <perdure/allocator.hpp>

#include "base/error.hpp"
#include "heap/access.hpp"
#include "heap/core.hpp"
#include "heap/sections.hpp"
#include "heap/write_scope.hpp"

namespace perdure::detail {

std::uintptr_t heap_address(const Heap& heap) { return HeapAccess::core(heap).region().address(); }

std::uintptr_t default_heap_address(const void* allocator) {
  const HeapCore* core = heap_near(allocator);
  if (core == nullptr) core = innermost_section_heap();
  if (core == nullptr) {
    fail(
        ErrorCode::misuse,
        "a perdure::allocator does not know its heap: it is in no heap, and this thread has no open section. "
        "Open one with heap.write(), or construct the allocator from the heap. To look up a perdure::string "
        "with neither, give find a std::string_view");
  }
  return core->region().address();
}

std::uintptr_t section_heap_address_or(std::uintptr_t fallback) noexcept {
  const HeapCore* const core = innermost_section_heap();
  return core == nullptr ? fallback : core->region().address();
}

void* allocate_watched(std::uintptr_t heap, std::size_t size_bytes, std::size_t alignment) {
  HeapCore& core = heap_of(reinterpret_cast<const void*>(heap), "a perdure::allocator's memory");
  if (!core.has_watched_memory()) {
    fail(ErrorCode::unsupported,
         "{}: perdure::allocator needs engine=checkpoint, since a standard container does not declare its "
         "writes. Compile this code with perdure-c++, or use one of Perdure's containers, such as "
         "perdure::Vector",
         core.path());
  }
  return allocate_tracked(heap, size_bytes, alignment);
}

void* allocate_tracked(std::uintptr_t heap, std::size_t size_bytes, std::size_t alignment) {
  HeapCore& core = heap_of(reinterpret_cast<const void*>(heap), "a perdure::allocator's memory");
  if (alignment > Allocator::max_alignment) throw std::bad_alloc();
  return core.base() + with_room(core, [&] {
           const WriteScope scope(core);
           return core.allocate(scope.thread, core.space_for(Memory::watched), size_bytes, alignment);
         });
}

void deallocate_watched(void* block) noexcept {
  HeapCore* const core = heap_near(block);
  if (core == nullptr || core->is_readonly()) return;
  try {
    const WriteScope scope(*core, WriteScope::Unchecked{});
    core->allocator().deallocate(scope.thread, core->region().offset_of(block));
  } catch (const std::exception&) {
    return;  // A destructor has nobody to tell, so the block stays.
  }
}

}  // namespace perdure::detail
