// Made the heaps in engines-1.tar.xz. That archive is never made again.
//
//   mkdir engines && make_engine_samples engines
//   tar --sparse --numeric-owner --sort=name -C engines -cJf engines-1.tar.xz redo.heap undo.heap

#include <perdure/perdure.hpp>

#include <cstdlib>
#include <iostream>

#include "format/sample_ledger.hpp"

namespace perdure::sample {
namespace {

void commit_content(Heap& heap) {
  auto& ledger = heap.root<Ledger>("ledger");
  auto& map = heap.root<Map>("map");
  map.put("huge", huge_value());
  map.put("small", "a value with a block of its own");
  // Parts of two words, and on `undo` a log of the thread's own.
  heap.transact(Isolation::optimistic, [&](Transaction& transaction) {
    transaction.write_bytes(&ledger.bytes[3], &committed_ledger.bytes[3], 8);
  });
}

void change_everything(Heap& heap) {
  auto& ledger = heap.root<Ledger>("ledger");
  auto& map = heap.root<Map>("map");
  map.erase("small");
  map.put("huge", huge_value() + "er");
  map.put("lost", "a value that is never committed");
  will_write(ledger);
  ledger.bytes.fill(9);
}

}  // namespace
}  // namespace perdure::sample

int main(int argc, char** argv) try {
  using namespace perdure;
  if (argc != 2) {
    std::cerr << "usage: make_engine_samples EMPTY_FOLDER\n";
    return 2;
  }
  const std::filesystem::path folder = argv[1];
  Heap redo = Heap::open(folder / "redo.heap", "engine=redo,medium=dax-emulated,max_size=64MiB");
  Heap undo = Heap::open(folder / "undo.heap", "engine=undo,medium=dax-emulated,max_size=64MiB");
  sample::commit_content(redo);
  sample::commit_content(undo);
  redo.transact([&] {
    sample::change_everything(redo);
    undo.transact([&] {
      sample::change_everything(undo);
      std::_Exit(EXIT_SUCCESS);  // As in a crash.
    });
  });
  return 2;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
