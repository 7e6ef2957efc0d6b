#include "heap/access.hpp"

#include "base/error.hpp"
#include "heap/core.hpp"
#include "heap/sections.hpp"
#include "heap/transactions/transactions.hpp"

namespace perdure::detail {
namespace {

RootType raw_type(std::size_t size_bytes, std::uint32_t version) {
  // Enough for any C type, vector types included.
  return {"", "", 0, size_bytes, line_bytes, version};
}

void do_nothing(void* /*object*/) {}

ThreadState& thread_in_transaction(HeapCore& core) {
  ThreadState& thread = core.threads().mine();
  if (!thread.can_abort) fail(ErrorCode::misuse, "{}: this thread has no open transaction", core.path());
  return thread;
}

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

void HeapAccess::end_section(Heap& heap) { end_section_checked(*current_section(heap)); }

ThreadState* HeapAccess::current_section(Heap& heap) {
  HeapCore& core = heap.core();
  ThreadState& thread = core.threads().mine();
  if (thread.section_depth == (thread.can_abort ? thread.journal->section_depth() : 0)) {
    fail(ErrorCode::misuse, "{}: this thread has no open section{}", core.path(),
         thread.can_abort ? " in its transaction" : "");
  }
  return &thread;
}

void HeapAccess::join_section(Heap& heap, ThreadState* host) {
  HeapCore& core = heap.core();
  if (host != nullptr && host->core.load() != &core) {
    fail(ErrorCode::invalid_argument, "{}: the section to join belongs to another heap", core.path());
  }
  detail::join_section(host);
}

void HeapAccess::begin_transaction(Heap& heap, Isolation isolation) {
  HeapCore& core = heap.core();
  detail::begin_transaction(core, core.threads().mine(), isolation);
}

void HeapAccess::commit_transaction(Heap& heap) {
  detail::commit_transaction(thread_in_transaction(heap.core()));
}

void HeapAccess::abort_transaction(Heap& heap) {
  ThreadState& thread = thread_in_transaction(heap.core());
  heap.core().transactions().require_innermost(thread, "abort");
  detail::abort_transaction(thread);
}

Transaction& HeapAccess::current_transaction(Heap& heap) {
  return thread_in_transaction(heap.core()).journal->face();
}

}  // namespace perdure::detail
