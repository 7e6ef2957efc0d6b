#include "writers.hpp"

#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <exception>
#include <iostream>
#include <memory>
#include <stdexcept>
#include <system_error>
#include <thread>

#include "stage.hpp"

namespace demo {
namespace {

/// Lives in memory that both processes share, so the counts outlast the writers.
struct Scoreboard {
  struct alignas(64) Row {
    std::atomic<std::uint64_t> done{0};
    std::atomic<std::uint64_t> acknowledged{0};
  };

  std::array<Row, writer_count> rows;
  std::atomic<Clock::time_point> started{};
  std::atomic<bool> has_synced{false};
};

std::shared_ptr<Scoreboard> make_scoreboard() {
  void* const memory =
      ::mmap(nullptr, sizeof(Scoreboard), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) throw std::system_error(errno, std::generic_category(), "mmap");
  return {new (memory) Scoreboard, [](Scoreboard* board) { ::munmap(board, sizeof(Scoreboard)); }};
}

/// Runs work that never returns. If it throws, the process ends on the spot, with its other threads.
template <class Work>
[[noreturn]] void run_or_exit(const Work& work) {
  try {
    work();
  } catch (const std::exception& error) {
    std::cerr << "perdure_demo: " << error.what() << '\n';
  }
  std::_Exit(EXIT_FAILURE);
}

[[noreturn]] void keep_transferring(Bank& bank, unsigned number, std::size_t accounts, Scoreboard::Row& row) {
  Teller teller(number, accounts);
  for (std::uint64_t done = 1;; ++done) {
    bank.make(teller.next(), number);
    row.done.store(done, std::memory_order_release);
  }
}

// Perdure needs no sync to make a checkpoint. This is here so that some transfers have been promised.
[[noreturn]] void keep_syncing(perdure::Heap& heap, Scoreboard& board) {
  for (;;) {
    std::this_thread::sleep_for(sync_interval);
    std::array<std::uint64_t, writer_count> done{};
    for (unsigned writer = 0; writer < writer_count; ++writer) done[writer] = board.rows[writer].done;
    heap.sync();
    for (unsigned writer = 0; writer < writer_count; ++writer) board.rows[writer].acknowledged = done[writer];
    board.has_synced = true;
  }
}

[[noreturn]] void write_until_killed(const std::filesystem::path& heap_path, const Words& words,
                                     unsigned first_teller, Scoreboard& board) {
  auto heap = perdure::Heap::open(heap_path);
  Bank bank(heap, words);
  board.started = Clock::now();
  run_or_exit([&] {  // Here too, so that the heap is not closed under the threads.
    for (unsigned writer = 0; writer < writer_count; ++writer) {
      std::thread([&, writer] {
        run_or_exit(
            [&] { keep_transferring(bank, first_teller + writer, words.size(), board.rows[writer]); });
      }).detach();
    }
    keep_syncing(heap, board);
  });
}

}  // namespace

Crash run_writers_and_kill(const std::filesystem::path& heap_path, const Words& words, unsigned first_teller,
                           std::chrono::milliseconds lifetime) {
  const std::shared_ptr<Scoreboard> board = make_scoreboard();
  const pid_t parent = ::getpid();
  const pid_t child = ::fork();
  if (child < 0) throw std::system_error(errno, std::generic_category(), "fork");
  if (child == 0) {
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);  // Or the writers would run for ever if the demo were killed.
    if (::getppid() != parent) std::_Exit(EXIT_FAILURE);
    run_or_exit([&] { write_until_killed(heap_path, words, first_teller, *board); });
  }

  while (!board->has_synced || Clock::now() - board->started.load() < lifetime) {
    if (::waitpid(child, nullptr, WNOHANG) != 0)
      throw std::runtime_error("the writers stopped by themselves");
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
  ::kill(child, SIGKILL);
  Crash crash{.ran_for = Clock::now() - board->started.load()};
  int status = 0;
  if (::waitpid(child, &status, 0) != child || !WIFSIGNALED(status) || WTERMSIG(status) != SIGKILL) {
    throw std::runtime_error("the writers stopped by themselves");
  }
  for (unsigned writer = 0; writer < writer_count; ++writer) {
    crash.tallies[writer] = {board->rows[writer].done, board->rows[writer].acknowledged};
  }
  return crash;
}

}  // namespace demo
