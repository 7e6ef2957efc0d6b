// Made the heap in containers-1.tar.xz. That archive is never made again: a later layout gets one beside it.
//
//   make_container_sample containers.heap
//   tar --sparse --numeric-owner --sort=name -cJf containers-1.tar.xz containers.heap

#include <exception>
#include <iostream>

#include "format/sample_containers.hpp"

int main(int argc, char** argv) {
  if (argc != 2) {
    std::cerr << "usage: make_container_sample NEW_HEAP\n";
    return 2;
  }
  try {
    auto heap = perdure::Heap::open(argv[1], "epoch=manual,max_size=64MiB");
    perdure::sample::Containers(heap).fill();
    heap.close();
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 2;
  }
}
