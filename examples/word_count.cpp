// Counts the words on its command line, over all of its runs, in a std::map.
//
//   c++ -std=c++20 word_count.cpp $(pkg-config --cflags --libs perdure) -o word_count
//   ./word_count words.heap to be or not to be

#include <perdure/perdure.hpp>

#include <cstdint>
#include <exception>
#include <iostream>
#include <map>

// Each container and string takes its memory from the heap, and that is all that they need to know.
using Counts = std::map<perdure::string, std::uint64_t, std::less<>,
                        perdure::allocator<std::pair<const perdure::string, std::uint64_t>>>;

struct State {
  std::uint64_t runs = 0;
  Counts counts;
};

int main(int argc, char** argv) try {
  if (argc < 2) {
    std::cerr << "usage: word_count HEAP [WORD...]\n";
    return 2;
  }
  auto heap = perdure::Heap::open(argv[1]);  // Creates or recovers.
  State& state = heap.root<State>("state");  // Constructed on the first run.

  {
    auto section = heap.write();  // After a crash, this run is counted wholly or not at all.
    state.runs++;
    for (int index = 2; index < argc; index++) state.counts[argv[index]]++;
  }
  heap.sync();  // Durable now, rather than within 64 ms.

  std::cout << "run " << state.runs << ':';
  for (const auto& [word, count] : state.counts) std::cout << ' ' << word << '=' << count;
  std::cout << '\n';
  heap.close();
  return 0;
} catch (const std::exception& error) {
  std::cerr << "word_count: " << error.what() << '\n';
  return 2;
}
