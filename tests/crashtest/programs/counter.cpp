// counter MODE HEAP: counts in a heap, and prints each count through a buffer that it never flushes.
//   careful  syncs before it prints      hasty  prints without a sync
//   doomed   is careful, then is killed  check  fails if the heap is behind standard input

#include <perdure/heap.hpp>

#include <csignal>
#include <cstdio>
#include <iostream>
#include <string_view>

int main(int argc, char** argv) try {
  if (argc != 3) return 2;
  const std::string_view mode = argv[1];
  auto heap = perdure::Heap::open(argv[2], "epoch=manual");
  int& count = heap.root<int>("count");
  if (mode == "check") {
    for (int printed = 0; std::cin >> printed;) {
      if (printed > count) return 1;
    }
    return 0;
  }
  for (int turn = 0; turn < 3; ++turn) {
    {
      const auto section = heap.write();
      ++count;
    }
    if (mode != "hasty") heap.sync();
    std::printf("%d\n", count);
  }
  if (mode == "doomed") std::raise(SIGKILL);
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
