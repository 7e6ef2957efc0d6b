#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/vector.h>
#include <perdure/map.hpp>

#include <thread>

#include "base/bytes.hpp"
#include "base/error.hpp"
#include "bindings.hpp"
#include "bytes.hpp"
#include "open_heap.hpp"

namespace perdure::python {
namespace {

namespace nb = nanobind;

using Items = std::vector<std::pair<std::string, std::string>>;
using MaybeBytes = std::optional<std::string_view>;

struct HeapHandle {
  std::shared_ptr<OpenHeap> heap;
};

/// Native, so that no KeyboardInterrupt can come between the section's start and the `with` block.
struct SectionHandle {
  std::shared_ptr<OpenHeap> heap;
  std::optional<std::thread::id> thread{};

  void enter() {
    if (thread) fail(ErrorCode::misuse, "this section is already open. Call write() again for another");
    heap->begin_section();
    thread = std::this_thread::get_id();
  }

  void exit(const nb::args& /*exception*/) {
    if (thread != std::this_thread::get_id()) {
      fail(ErrorCode::misuse, "a section must end once, on the thread that opened it");
    }
    thread.reset();
    heap->end_section();
  }
};

struct MapHandle {
  std::shared_ptr<OpenHeap> heap;
  Map* map;

  template <class Call>
  auto use(Call&& call) const {
    return heap->use([&](Heap&) { return call(*map); });
  }

  /// The next few items. It stops after the one that passes 1 MiB.
  [[nodiscard]] Items scan(MaybeBytes from, bool is_reverse, bool with_values, std::size_t max_items) const {
    Items items;
    std::size_t size_bytes = 0;
    const auto take = [&](std::string_view key, std::string_view value) {
      const auto& item = items.emplace_back(key, with_values ? value : std::string_view());
      size_bytes += item.first.size() + item.second.size();
      // Two at least, since the first may be the one that the caller has already seen.
      return items.size() < 2 || (items.size() < max_items && size_bytes < mib);
    };
    use([&](const Map& each) {
      is_reverse ? each.reverse_scan(from, take) : each.scan(from.value_or(""), take);
    });
    return items;
  }
};

void bind_map(nb::module_& module) {
  nb::class_<MapHandle> type(module, "Map");
  type.def("put", [](const MapHandle& self, std::string_view key, std::string_view value) {
    self.use([&](Map& map) { map.put(key, value); });
  });
  type.def("get", [](const MapHandle& self, std::string_view key) {
    return self.use([&](const Map& map) { return map.get(key); });
  });
  type.def("contains", [](const MapHandle& self, std::string_view key) {
    return self.use([&](const Map& map) { return map.contains(key); });
  });
  type.def("erase", [](const MapHandle& self, std::string_view key) {
    return self.use([&](Map& map) { return map.erase(key); });
  });
  type.def(
      "compare_and_swap",
      [](const MapHandle& self, std::string_view key, MaybeBytes expected, MaybeBytes desired) {
        return self.use([&](Map& map) { return map.compare_and_swap(key, expected, desired); });
      },
      nb::arg("key"), nb::arg("expected").none(), nb::arg("desired").none());
  type.def("size", [](const MapHandle& self) { return self.use([](const Map& map) { return map.size(); }); });
  type.def("scan", &MapHandle::scan, nb::arg("start").none(), nb::arg("reverse"), nb::arg("with_values"),
           nb::arg("max_items"));
}

}  // namespace

void bind_heap(nb::module_& module) {
  bind_map(module);
  nb::class_<SectionHandle>(module, "Section")
      .def("__enter__", &SectionHandle::enter)
      .def("__exit__", &SectionHandle::exit);

  nb::class_<HeapHandle> type(module, "Heap");
  type.def("is_closed", [](const HeapHandle& self) { return self.heap->is_closed(); });
  type.def("try_close", [](const HeapHandle& self) { return self.heap->try_close(); });
  type.def("sync", [](const HeapHandle& self) { self.heap->use([](Heap& heap) { heap.sync(); }); });
  type.def("write", [](const HeapHandle& self) { return SectionHandle{self.heap}; });
  type.def("map", [](const HeapHandle& self, std::string_view name) {
    return MapHandle{self.heap, self.heap->use([&](Heap& heap) { return &heap.root<Map>(name); })};
  });
  module.def("open_heap", [](std::string_view path, std::string_view options) {
    return without_gil([&] { return HeapHandle{std::make_shared<OpenHeap>(Heap::open(path, options))}; });
  });
}

}  // namespace perdure::python
