// Made the heaps in format-1.tar.xz. That archive is never made again: a later format gets one beside it.
//
//   mkdir format-1 && make_format_samples format-1
//   tar --sparse --numeric-owner --sort=name -cJf format-1.tar.xz format-1

#include <cstdlib>
#include <exception>
#include <filesystem>
#include <iostream>
#include <new>
#include <stdexcept>

#include "format/map_history.hpp"
#include "format/sample_items.hpp"
#include "format/sample_roots.hpp"
#include "server/cache/cache_store.hpp"

namespace perdure::sample {
namespace {

template <class Container>
void change_map(Container& map, std::uint64_t epoch) {
  for (const auto& [key, value] : changes_in(epoch)) {
    if (value) {
      map.put(key, *value);
    } else {
      map.erase(key);
    }
  }
}

void change_other_roots(Heap& heap, std::uint64_t epoch) {
  auto& library = heap.root<Library>("library", library_version);
  auto& counters = heap.root<Counters>("counters", 0, Memory::marked);
  const Section section = heap.write();
  will_write(counters);
  if (epoch == 1) {
    library.plain = heap.make<std::uint64_t>(0x0123'4567'89ab'cdef);
    library.index.put("folded", filler(huge_value_bytes));
    library.lock.lock();
    counters.relative = heap.make_marked<double>(2.5);
  }
  // A batch of several records.
  if (epoch == 4) library.index.put("logged", filler(huge_value_bytes + 1));
  library.epochs.push_back(epoch);
  library.titles[static_cast<int>(epoch)].assign(filler(10 * epoch));
  counters.by_epoch.at(epoch) = static_cast<std::uint32_t>(100 * epoch);
}

void make_server_heap(const std::filesystem::path& path) {
  Heap heap = Heap::open(path, "epoch=manual,max_size=64MiB");
  server::Settings settings;
  settings.memory_limit_bytes = memory_limit_bytes;
  server::Cache cache(heap, path.native(), settings,
                      {.clock = [] { return served_at; }, .cas_range = reserved_cas_values});
  server::Counters counters;
  server::CacheStore store(cache, counters);
  const auto set = [&](std::string_view key, const server::Item& item) {
    store.change(key, item.data.size(), [&](server::Slot& slot) {
      if (!slot.store({.head = item.data, .flags = item.flags, .lifetime = item.lifetime}))
        throw std::bad_alloc();
    });
  };
  if (store.admit() != server::Admission::granted) throw std::runtime_error("the cache takes no changes");
  set(flushed_key, {});
  store.flush(served_at);
  for (const auto& [key, item] : live_items) set(key, item);
  store.flush(flush_due_at);
  store.end_step();
}

[[noreturn]] void make_samples(const std::filesystem::path& folder) {
  make_server_heap(folder / "server.heap");
  Options options = Options::parse("epoch=manual,max_size=64MiB");
  Heap relocatable = Heap::open(folder / "relocatable.heap", options);
  options.address = address;
  options.granularity = Options::Granularity::word;
  Heap pointers = Heap::open(folder / "pointers.heap", options);
  for (std::uint64_t epoch = 1; epoch <= last_epoch; ++epoch) {
    change_other_roots(pointers, epoch);
    for (Heap* const heap : {&relocatable, &pointers}) {
      change_map(heap->root<Map>("map"), epoch);
      change_map(heap->root<HashMap>("hashed"), epoch);
      if (epoch == 1) heap->compact();
      heap->sync();
    }
  }
  // As in a crash, so that the logs are not sealed.
  std::_Exit(EXIT_SUCCESS);
}

}  // namespace
}  // namespace perdure::sample

int main(int argc, char** argv) {
  if (argc != 2) {
    std::cerr << "usage: make_format_samples EMPTY_FOLDER\n";
    return 2;
  }
  try {
    perdure::sample::make_samples(argv[1]);
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 2;
  }
}
