// Usage: perdure_demo [DIRECTORY]
//
// Kills a busy program again and again, and shows what its heap still holds. The program is bank.cpp.

#include <algorithm>
#include <cstdio>
#include <exception>
#include <fstream>
#include <optional>
#include <stdexcept>
#include <string_view>

#include "bank.hpp"
#include "stage.hpp"
#include "writers.hpp"

namespace demo {
namespace {

constexpr const char* word_list = "/usr/share/dict/words";
constexpr unsigned round_count = 4;
constexpr const char* usage =
    "Usage: perdure_demo [DIRECTORY]\n"
    "Makes a new heap inside DIRECTORY and keeps it. With none, uses a scratch heap here and removes it.\n";

Words read_words() {
  std::ifstream file(word_list);
  Words words;
  for (std::string word; file >> word;) words.push_back(word);
  std::ranges::sort(words);
  words.erase(std::unique(words.begin(), words.end()), words.end());
  if (words.size() < 2) {
    throw std::runtime_error(std::string("no word list at ") + word_list + ". On Debian, install wamerican");
  }
  return words;
}

void load(const fs::path& path, const Words& words) {
  const Clock::time_point start = Clock::now();
  auto heap = perdure::Heap::open(path);
  Bank(heap, words).open_accounts();
  heap.close();
  std::printf("Stored %s words from %s in a perdure::Map, durably, in %.0f ms.\n",
              grouped(words.size()).c_str(), word_list, milliseconds_since(start));
  std::printf(
      "Each word is a bank account with %s coins. In each round %u threads move coins between\n"
      "accounts as fast as they can, another calls sync() every %s ms, and then their process\n"
      "gets SIGKILL. All options are the defaults, so a checkpoint is taken every %s ms.\n",
      grouped(opening_balance).c_str(), writer_count, grouped(sync_interval.count()).c_str(),
      grouped(*perdure::Options().epoch / std::chrono::milliseconds(1)).c_str());
}

/// Prints how the heap compares with what the writers had done. Returns whether it is within the promise.
bool report_losses(const Bank& bank, const Crash& crash, unsigned first_teller, double rate) {
  std::uint64_t recovered = 0;
  std::uint64_t lost = 0;
  std::uint64_t acknowledged = 0;
  std::uint64_t acknowledged_lost = 0;
  for (unsigned writer = 0; writer < writer_count; ++writer) {
    const Tally& tally = crash.tallies[writer];
    const std::uint64_t held = bank.transfers_by(first_teller + writer);
    recovered += held;
    lost += tally.done - std::min(held, tally.done);
    acknowledged += tally.acknowledged;
    acknowledged_lost += tally.acknowledged - std::min(held, tally.acknowledged);
  }
  std::printf("  recovered  %s transfers; sync() had acknowledged %s\n", grouped(recovered).c_str(),
              grouped(acknowledged).c_str());
  std::printf("  lost       the last %s (about %.0f ms of work), of which %s acknowledged\n",
              grouped(lost).c_str(), 1000 * static_cast<double>(lost) / rate,
              grouped(acknowledged_lost).c_str());
  return acknowledged_lost == 0;
}

bool report_audit(const Bank& bank, const Words& words, unsigned tellers) {
  const Audit audit = bank.audit(tellers);
  const std::int64_t opening_coins = opening_balance * static_cast<std::int64_t>(words.size());
  std::printf("  audit      %s of %s coins; replaying the transfers finds %s wrong balances\n",
              grouped(audit.coins).c_str(), grouped(opening_coins).c_str(),
              grouped(audit.wrong_accounts).c_str());
  return audit.coins == opening_coins && audit.wrong_accounts == 0;
}

/// Returns whether the heap kept its promises.
bool crash_and_recover(const fs::path& path, const Words& words, unsigned round) {
  std::printf("\nRound %u of %u\n", round + 1, round_count);
  // Chance decides where between two checkpoints the kill falls.
  const std::chrono::milliseconds lifetime(800 + std::random_device()() % 250);
  const unsigned first_teller = round * writer_count;
  const Crash crash = run_writers_and_kill(path, words, first_teller, lifetime);
  std::uint64_t done = 0;
  for (const Tally& tally : crash.tallies) done += tally.done;
  const double rate = static_cast<double>(done) / crash.ran_for.count();
  std::printf("  killed     after %.2f s and %s transfers: %s a second\n", crash.ran_for.count(),
              grouped(done).c_str(), grouped(rate).c_str());

  const std::size_t sample = words.size() * (round + 1) / (round_count + 1);
  const Clock::time_point start = Clock::now();
  auto heap = perdure::Heap::open(path);
  const Bank bank(heap, words);
  const std::int64_t balance = bank.balance(sample);
  std::printf("  reopened   in %.1f ms, with a first answer: \"%s\" has %s coins\n",
              milliseconds_since(start), words[sample].c_str(), grouped(balance).c_str());

  const bool kept_acknowledged = report_losses(bank, crash, first_teller, rate);
  const bool is_consistent = report_audit(bank, words, first_teller + writer_count);
  heap.close();
  return kept_acknowledged && is_consistent;
}

int run(const std::optional<fs::path>& chosen) {
  const Words words = read_words();
  const HeapDirectory directory(chosen.value_or("."), /*keep=*/chosen.has_value());
  std::printf("Perdure demo: a heap in %s\n\n", directory.path().c_str());
  load(directory.path(), words);
  for (unsigned round = 0; round < round_count; ++round) {
    if (stop_signal != 0) return 128 + stop_signal;
    if (!crash_and_recover(directory.path(), words, round)) {
      std::printf("\nFAILED: an acknowledged transfer is missing, or a balance is wrong.\n");
      return 1;
    }
  }
  std::printf("\nSurvived %u kills: no acknowledged transfer was lost, and none was left half done.\n",
              round_count);
  if (chosen) std::printf("Look inside with: perdure scan %s --limit 10\n", directory.path().c_str());
  return 0;
}

}  // namespace
}  // namespace demo

int main(int argc, char** argv) {
  const std::string_view argument = argc > 1 ? argv[1] : "";
  if (argc > 2 || argument.starts_with('-')) {
    const bool was_asked = argument == "--help" || argument == "-h";
    std::fputs(demo::usage, was_asked ? stdout : stderr);
    return was_asked ? 0 : 2;
  }
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  demo::catch_stop_signals();
  try {
    return demo::run(argument.empty() ? std::nullopt : std::optional<std::filesystem::path>(argument));
  } catch (const std::exception& error) {
    std::fprintf(stderr, "perdure_demo: %s\n", error.what());
    return 2;
  }
}
