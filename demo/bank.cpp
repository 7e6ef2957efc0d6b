#include "bank.hpp"

#include <algorithm>
#include <optional>
#include <string_view>

namespace demo {
namespace {

constexpr std::uint64_t largest_amount = 100;

// Numbers are stored as decimal text, so that `perdure scan` shows them.
std::int64_t number_in(const perdure::Map& map, std::string_view key) {
  const std::optional<std::string> text = map.get(key);
  return text ? std::stoll(*text) : 0;
}

void add(perdure::Map& map, std::string_view key, std::int64_t amount) {
  map.put(key, std::to_string(number_in(map, key) + amount));
}

}  // namespace

Transfer Teller::next() {
  const std::size_t from = random_() % accounts_;
  const std::size_t to = (from + 1 + random_() % (accounts_ - 1)) % accounts_;
  return {from, to, static_cast<std::int64_t>(1 + random_() % largest_amount)};
}

Bank::Bank(perdure::Heap& heap, const Words& words)
    : heap_(heap),
      words_(words),
      balances_(heap.root<perdure::Map>("default")),
      counts_(heap.root<perdure::Map>("transfers")) {}

void Bank::open_accounts() {
  const auto section = heap_.write();
  for (const std::string& word : words_) balances_.put(word, std::to_string(opening_balance));
}

void Bank::make(const Transfer& transfer, unsigned teller) {
  // Locks keep the tellers apart, as in any program. They are taken in order, against deadlock.
  const auto [low, high] = std::minmax({transfer.from % locks_.size(), transfer.to % locks_.size()});
  const std::lock_guard first(locks_[low]);
  const auto second = high == low ? std::unique_lock<std::mutex>() : std::unique_lock(locks_[high]);

  // This one line makes it crash-safe: the heap will hold all three changes, or none.
  const auto section = heap_.write();
  add(balances_, words_[transfer.from], -transfer.amount);
  add(balances_, words_[transfer.to], transfer.amount);
  add(counts_, std::to_string(teller), 1);
}

std::int64_t Bank::balance(std::size_t account) const { return number_in(balances_, words_[account]); }

std::uint64_t Bank::transfers_by(unsigned teller) const {
  return static_cast<std::uint64_t>(number_in(counts_, std::to_string(teller)));
}

Audit Bank::audit(unsigned tellers) const {
  std::vector<std::int64_t> expected(words_.size(), opening_balance);
  for (unsigned number = 0; number < tellers; ++number) {
    Teller teller(number, words_.size());
    for (std::uint64_t left = transfers_by(number); left > 0; --left) {
      const Transfer transfer = teller.next();
      expected[transfer.from] -= transfer.amount;
      expected[transfer.to] += transfer.amount;
    }
  }

  Audit found{.coins = 0, .wrong_accounts = balances_.size()};
  for (std::size_t account = 0; account < words_.size(); ++account) {
    const std::optional<std::string> stored = balances_.get(words_[account]);
    if (!stored) {
      ++found.wrong_accounts;
      continue;
    }
    found.coins += std::stoll(*stored);
    if (*stored == std::to_string(expected[account])) --found.wrong_accounts;
  }
  return found;
}

}  // namespace demo
