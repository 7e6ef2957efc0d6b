#include "heap/access.hpp"

#include "base/error.hpp"
#include "heap/core.hpp"
#include "heap/sections.hpp"

namespace perdure::detail {
namespace {

RootType raw_type(std::size_t size_bytes, std::uint32_t version) {
  // Enough for any C type, vector types included.
  return {"", "", 0, size_bytes, line_bytes, version};
}

void do_nothing(void* /*object*/) {}

}  // namespace

void* HeapAccess::open_raw_root(Heap& heap, std::string_view name, std::size_t size_bytes,
                                std::uint32_t version, Memory memory) {
  return heap.open_root(name, raw_type(size_bytes, version), memory, do_nothing);
}

void* HeapAccess::find_raw_root(Heap& heap, std::string_view name, std::size_t size_bytes,
                                std::uint32_t version) {
  return heap.find_root(name, raw_type(size_bytes, version));
}

bool HeapAccess::destroy_raw_root(Heap& heap, std::string_view name) {
  heap.core().require_writable();
  const std::optional<RootType> stored = heap.core().roots().stored_type(name);
  return stored && heap.remove_root(name, raw_type(stored->size_bytes, stored->version), do_nothing);
}

void HeapAccess::begin_section(Heap& heap) { detail::begin_section(heap.core()); }

void HeapAccess::end_section(Heap& heap) { detail::end_section(*current_section(heap)); }

ThreadState* HeapAccess::current_section(Heap& heap) {
  HeapCore& core = heap.core();
  if (!core.is_in_section()) fail(ErrorCode::misuse, "{}: this thread has no open section", core.path());
  return &core.threads().mine();
}

void HeapAccess::join_section(Heap& heap, ThreadState* host) {
  HeapCore& core = heap.core();
  if (host != nullptr && host->core.load() != &core) {
    fail(ErrorCode::invalid_argument, "{}: the section to join belongs to another heap", core.path());
  }
  detail::join_section(host);
}

}  // namespace perdure::detail
