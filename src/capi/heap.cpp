// Heaps, sections and blocks.

#include <cstddef>

#include "capi/boundary.hpp"
#include "heap/access.hpp"

using namespace perdure::capi;
using perdure::detail::HeapAccess;

pd_heap* pd_open(const char* path, const char* options) {
  return guarded([&] {
    return new pd_heap{perdure::Heap::open(required(path, "path"), options != nullptr ? options : "")};
  });
}

int pd_sync(pd_heap* heap) {
  return guarded([&] { heap_of(heap).sync(); });
}

int pd_close(pd_heap* heap) {
  const int code = guarded([&] { heap_of(heap).close(); });
  const bool stays_open = code == PD_MISUSE && HeapAccess::is_open(heap->heap);
  if (!stays_open) delete heap;
  return code;
}

int pd_write_begin(pd_heap* heap) {
  return guarded([&] { HeapAccess::begin_section(heap_of(heap)); });
}

int pd_write_end(pd_heap* heap) {
  return guarded([&] { HeapAccess::end_section(heap_of(heap)); });
}

pd_section* pd_current_section(pd_heap* heap) {
  return guarded([&] { return reinterpret_cast<pd_section*>(HeapAccess::current_section(heap_of(heap))); });
}

int pd_write_join(pd_heap* heap, pd_section* section) {
  return guarded([&] {
    perdure::Heap& target = heap_of(heap);
    HeapAccess::join_section(target,
                             reinterpret_cast<perdure::detail::ThreadState*>(required(section, "section")));
  });
}

void* pd_alloc(pd_heap* heap, size_t size_bytes) {
  return pd_alloc_aligned(heap, size_bytes, alignof(std::max_align_t), PD_WATCHED);
}

void* pd_alloc_marked(pd_heap* heap, size_t size_bytes) {
  return pd_alloc_aligned(heap, size_bytes, alignof(std::max_align_t), PD_MARKED);
}

void* pd_alloc_aligned(pd_heap* heap, size_t size_bytes, size_t alignment, int memory) {
  return guarded([&] { return heap_of(heap).allocate(size_bytes, alignment, memory_of(memory)); });
}

void pd_free(pd_heap* heap, void* block) {
  guarded([&] { heap_of(heap).deallocate(block); });
}

void pd_will_write(const void* start, size_t size_bytes) {
  if (start != nullptr) perdure::will_write(start, size_bytes);
}
