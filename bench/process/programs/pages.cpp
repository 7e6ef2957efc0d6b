// perdure_bench_pages MIB MAILBOX: fills that much memory, and then follows orders for ever.
//
// Order N is the text of the symbolic link MAILBOX/order.N, and its answer that of MAILBOX/answer.N. A link
// appears whole, needs no descriptor, and gives a checkpoint no output to sync.
//
//   work STEPS SPINS   each step computes for SPINS turns and changes a random page. Answers the nanoseconds
//   sum                answers a checksum of all the memory

#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cinttypes>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>

#include "harness/random.hpp"

namespace perdure::bench {
namespace {

constexpr std::uint64_t page_words = 512;
constexpr unsigned idle_poll_us = 5000;

[[noreturn]] void die(const char* what) {
  std::perror(what);
  std::exit(1);
}

std::uint64_t now_ns() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  return static_cast<std::uint64_t>(now.tv_sec * 1'000'000'000 + now.tv_nsec);
}

class Pages {
 public:
  explicit Pages(std::uint64_t size_bytes) : word_count_(size_bytes / sizeof *words_) {
    // No checkpoint is taken while a socket is open, so the next one has all of the memory to save.
    int sockets[2];
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, sockets) != 0) die("socketpair");
    void* memory = mmap(nullptr, size_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) die("mmap");
    words_ = static_cast<std::uint64_t*>(memory);
    for (std::uint64_t word = 0; word < word_count_; ++word) words_[word] = random_.next();
    for (const int end : sockets) close(end);
  }

  std::uint64_t work(std::uint64_t steps, std::uint64_t spins) {
    const std::uint64_t start_ns = now_ns();
    for (std::uint64_t step = 0; step < steps; ++step) {
      std::uint64_t value = random_.next();
      for (std::uint64_t spin = 0; spin < spins; ++spin) value = scramble(value);
      const std::uint64_t page = random_.next() % (word_count_ / page_words);
      words_[page * page_words + value % page_words] += value | 1;
    }
    return now_ns() - start_ns;
  }

  [[nodiscard]] std::uint64_t checksum() const {
    std::uint64_t sum = 0;
    for (std::uint64_t word = 0; word < word_count_; ++word) sum += scramble(words_[word] + word);
    return sum;
  }

 private:
  std::uint64_t* words_ = nullptr;
  std::uint64_t word_count_;
  Random random_{1};
};

std::uint64_t follow(const char* order, Pages& pages) {
  if (std::strcmp(order, "sum") == 0) return pages.checksum();
  if (std::strncmp(order, "work ", 5) != 0) {
    std::fprintf(stderr, "no such order: %s\n", order);
    std::exit(2);
  }
  char* rest = nullptr;
  const std::uint64_t steps = std::strtoull(order + 5, &rest, 10);
  return pages.work(steps, std::strtoull(rest, nullptr, 10));
}

[[noreturn]] void serve(const char* mailbox, Pages& pages) {
  for (unsigned number = 0;; ++number) {
    char path[PATH_MAX];
    char text[64] = {};
    std::snprintf(path, sizeof path, "%s/order.%u", mailbox, number);
    while (readlink(path, text, sizeof text - 1) < 0) usleep(idle_poll_us);
    std::snprintf(text, sizeof text, "%" PRIu64, follow(text, pages));
    std::snprintf(path, sizeof path, "%s/answer.%u", mailbox, number);
    if (symlink(text, path) != 0) die(path);
  }
}

}  // namespace
}  // namespace perdure::bench

int main(int argc, char** argv) {
  const std::uint64_t size_mib = argc == 3 ? std::strtoull(argv[1], nullptr, 10) : 0;
  if (size_mib == 0) {
    std::fputs("usage: perdure_bench_pages MIB MAILBOX\n", stderr);
    return 2;
  }
  perdure::bench::Pages pages(size_mib << 20);
  perdure::bench::serve(argv[2], pages);
}
