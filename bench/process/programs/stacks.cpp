// perdure_bench_stacks NAME ROUNDS: one of the seven ways to use a stack that Prosper was measured on. It
// prints a number that depends on the work. docs/process-benchmarks.md gives the sizes.
//
// A write adds to its element, since one that left it as it was would cost a checkpoint nothing.

#include <cinttypes>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "harness/random.hpp"

namespace perdure::bench {
namespace {

using Word = std::uint64_t;

constexpr std::size_t array_bytes = std::size_t{256} << 10;
constexpr std::size_t array_words = array_bytes / sizeof(Word);
constexpr std::size_t random_words = array_words / 8;
constexpr std::size_t sparse_stride_bytes = 4096;
constexpr std::size_t sorted_words = 65'536;
constexpr unsigned call_depth = 16;
constexpr std::size_t frame_words = 8;
constexpr double mean_burst_writes = 63;
constexpr double burst_deviation = 20;
constexpr std::size_t max_burst_writes = 512;
constexpr unsigned increments_between_bursts = 1000;

template <class Element, std::size_t Count>
Word sum_of(const volatile Element (&elements)[Count]) {
  Word sum = 0;
  for (std::size_t index = 0; index < Count; ++index) sum += elements[index];
  return sum;
}

template <class Element>
void change(volatile Element& element) {
  element = element + 1;
}

Word write_random(Word rounds) {
  volatile Word array[array_words] = {};
  for (Word round = 0; round < rounds; ++round) {
    // The same words each round. New ones would cover the array many times between two checkpoints.
    Random random(1);
    for (std::size_t write = 0; write < random_words; ++write) change(array[random.next() % array_words]);
  }
  return sum_of(array);
}

Word write_stream(Word rounds) {
  volatile Word array[array_words] = {};
  for (Word round = 0; round < rounds; ++round) {
    for (volatile Word& word : array) change(word);
  }
  return sum_of(array);
}

Word write_sparse(Word rounds) {
  constexpr std::size_t count = array_bytes / sizeof(std::uint32_t);
  volatile std::uint32_t array[count] = {};
  for (Word round = 0; round < rounds; ++round) {
    for (std::size_t at = 0; at < count; at += sparse_stride_bytes / sizeof *array) change(array[at]);
  }
  return sum_of(array);
}

[[gnu::noinline]] void quicksort(Word* words, std::size_t count) {
  if (count < 2) return;
  const Word pivot = words[count - 1];
  std::size_t low_count = 0;
  for (std::size_t at = 0; at < count; ++at) {
    const Word word = words[at];
    if (word > pivot) continue;
    words[at] = words[low_count];
    words[low_count++] = word;
  }
  quicksort(words, low_count - 1);
  quicksort(words + low_count, count - low_count);
}

Word sort_in_heap(Word rounds) {
  Word* words = new Word[sorted_words];
  Random random(1);
  Word sum_of_medians = 0;
  for (Word round = 0; round < rounds; ++round) {
    for (std::size_t at = 0; at < sorted_words; ++at) words[at] = random.next();
    quicksort(words, sorted_words);
    sum_of_medians += words[sorted_words / 2];
  }
  delete[] words;
  return sum_of_medians;
}

/// Locals do not outlast a call, so they take values that none has had before.
[[gnu::noinline]] Word descend(unsigned depth, Word fresh) {
  volatile Word locals[frame_words];
  for (volatile Word& word : locals) word = ++fresh;
  const Word below = depth > 1 ? descend(depth - 1, fresh) : 0;
  return below + sum_of(locals);
}

Word recurse(Word rounds) {
  Word sum = 0;
  for (Word round = 0; round < rounds; ++round) sum += descend(call_depth, round * call_depth * frame_words);
  return sum;
}

/// By Box and Muller's transform.
double draw_normal(Random& random) {
  const double radius = std::sqrt(-2 * std::log(1 - random.fraction()));
  return std::round(mean_burst_writes + burst_deviation * radius * std::cos(2 * M_PI * random.fraction()));
}

/// Counts the arrivals, with exponential gaps, within the mean.
double draw_poisson(Random& random) {
  double time = 0;
  for (unsigned arrivals = 0;; ++arrivals) {
    time -= std::log(1 - random.fraction());
    if (time > mean_burst_writes) return arrivals;
  }
}

template <double (*Draw)(Random&)>
Word write_bursts(Word rounds) {
  // Drawn beforehand and kept off the stack, so that a round is only its writes and its increments.
  constexpr std::size_t drawn_count = 4096;
  static std::size_t lengths[drawn_count];
  Random random(1);
  for (std::size_t& length : lengths)
    length = static_cast<std::size_t>(std::fmin(std::fmax(Draw(random), 0), max_burst_writes));

  volatile Word array[max_burst_writes] = {};
  Word counter = 0;
  for (Word round = 0; round < rounds; ++round) {
    for (std::size_t at = 0; at < lengths[round % drawn_count]; ++at) change(array[at]);
    for (unsigned increment = 0; increment < increments_between_bursts; ++increment) {
      ++counter;
      asm volatile("" : "+r"(counter));
    }
  }
  return sum_of(array);
}

struct Pattern {
  const char* name;
  Word (*run)(Word rounds);
};

constexpr Pattern patterns[] = {{"random", write_random},
                                {"stream", write_stream},
                                {"sparse", write_sparse},
                                {"quicksort", sort_in_heap},
                                {"recursive", recurse},
                                {"normal", write_bursts<draw_normal>},
                                {"poisson", write_bursts<draw_poisson>}};

}  // namespace
}  // namespace perdure::bench

int main(int argc, char** argv) {
  using perdure::bench::patterns;
  const bool has_rounds =
      argc == 3 && *argv[2] != '\0' && argv[2][std::strspn(argv[2], "0123456789")] == '\0';
  for (const auto& pattern : patterns) {
    if (!has_rounds || std::strcmp(argv[1], pattern.name) != 0) continue;
    std::printf("%" PRIu64 "\n", pattern.run(std::strtoull(argv[2], nullptr, 10)));
    return 0;
  }
  std::fputs("usage: perdure_bench_stacks NAME ROUNDS\nNAME is one of:", stderr);
  for (const auto& pattern : patterns) std::fprintf(stderr, " %s", pattern.name);
  std::fputs("\n", stderr);
  return 2;
}
