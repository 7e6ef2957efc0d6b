#include "capi/boundary.hpp"
#include "heap/access.hpp"

using namespace perdure::capi;
using perdure::detail::HeapAccess;

void* pd_root(pd_heap* heap, const char* name, size_t size_bytes) {
  return pd_root_versioned(heap, name, size_bytes, 0, PD_WATCHED);
}

void* pd_root_marked(pd_heap* heap, const char* name, size_t size_bytes) {
  return pd_root_versioned(heap, name, size_bytes, 0, PD_MARKED);
}

void* pd_root_versioned(pd_heap* heap, const char* name, size_t size_bytes, uint32_t version, int memory) {
  return guarded([&] {
    perdure::Heap& target = heap_of(heap);
    return HeapAccess::open_raw_root(target, required(name, "name"), size_bytes, version, memory_of(memory));
  });
}

void* pd_find_root(pd_heap* heap, const char* name, size_t size_bytes, uint32_t version) {
  return guarded([&] {
    perdure::Heap& target = heap_of(heap);
    void* root = HeapAccess::find_raw_root(target, required(name, "name"), size_bytes, version);
    if (root == nullptr) fail_no_root(name);
    return root;
  });
}

int pd_rename_root(pd_heap* heap, const char* from, const char* to) {
  return guarded([&] { heap_of(heap).rename_root(required(from, "from"), required(to, "to")); });
}

int pd_destroy_root(pd_heap* heap, const char* name) {
  return guarded([&] {
    perdure::Heap& target = heap_of(heap);
    if (!HeapAccess::destroy_raw_root(target, required(name, "name"))) fail_no_root(name);
  });
}

int pd_list_roots(pd_heap* heap, pd_root_visitor visit, void* context) {
  return guarded([&] {
    required(visit, "visit");
    for (const perdure::RootInfo& root : heap_of(heap).roots()) {
      const pd_root_info info{
          .name = root.name.c_str(),
          .type = root.type.c_str(),
          .size_bytes = root.size_bytes,
          .version = root.version,
          .memory = root.memory == perdure::Memory::marked ? PD_MARKED : PD_WATCHED,
          .is_container = root.is_container ? 1 : 0,
      };
      if (visit(context, &info) != 0) break;
    }
  });
}
