#include "crash/exchange.hpp"

#include <perdure/hash_map.hpp>
#include <perdure/map.hpp>

#include <algorithm>
#include <future>
#include <thread>

#include "base/format.hpp"
#include "base/threads.hpp"

namespace perdure::testing {
namespace {

constexpr std::size_t deals_per_thread = 12;
constexpr std::size_t map_account = Exchange::accounts - 2;
constexpr std::size_t hash_account = Exchange::accounts - 1;

struct Account {
  std::uint64_t version = 0;
  std::int64_t balance = 0;
};

struct Ledger {
  // Two to a line, and the counts in one, so that concurrent transactions share lines.
  struct Guarded {
    mutex guard;
    Account account;
    std::uint64_t unused = 0;
  };
  alignas(line_bytes) std::array<Guarded, map_account> plain;
  alignas(line_bytes) std::array<std::uint64_t, Exchange::threads> deals_made{};
};

/// The accounts, wherever each one lives.
struct Books {
  explicit Books(Heap& heap)
      : ledger(heap.root<Ledger>("ledger", 0, Memory::marked)),
        map(heap.root<Map>("map")),
        hash(heap.root<HashMap>("hash")) {}

  [[nodiscard]] Account peek(std::size_t account) const {
    if (account < map_account) return ledger.plain.at(account).account;
    const std::optional<std::string> text = account == map_account ? map.get("account") : hash.get("account");
    return text ? load_unaligned<Account>(text->data()) : Account{};
  }

  Account read(Transaction& transaction, std::size_t account, Isolation isolation) const {
    if (account >= map_account) return peek(account);
    if (isolation == Isolation::two_phase) transaction.lock(ledger.plain.at(account).guard);
    return transaction.read(ledger.plain.at(account).account);
  }

  void write(Transaction& transaction, std::size_t account, const Account& value) const {
    const std::string_view text(reinterpret_cast<const char*>(&value), sizeof value);
    if (account < map_account) transaction.write(ledger.plain.at(account).account, value);
    if (account == map_account) map.put("account", text);
    if (account == hash_account) hash.put("account", text);
  }

  Ledger& ledger;
  Map& map;
  HashMap& hash;
};

/// Lets the other threads in, however few cores there are.
void linger(std::mt19937_64& random) {
  std::this_thread::sleep_for(std::chrono::microseconds(random() % 200));
}

}  // namespace

void Exchange::set_up(Heap& heap) {
  heap.transact([&] { static_cast<void>(Books(heap)); });
}

Exchange::Deal Exchange::make_deal(Heap& heap, std::size_t thread, std::mt19937_64& random) const {
  const Books books(heap);
  const std::uint64_t kind = random() % 6;
  const bool is_audit = kind == 0;
  const bool is_transfer = kind >= 3;
  const std::size_t first = random() % accounts;
  const std::size_t second = (first + 1 + random() % (accounts - 1)) % accounts;
  const auto amount = static_cast<std::int64_t>(1 + random() % 1000);
  return heap.transact(isolation_, [&](Transaction& transaction) {
    Deal deal{.thread = thread, .uses = {}};
    const auto look = [&](std::size_t account) {
      const RacyReads racy_reads;
      const Account seen =
          reads_ == Reads::unlocked ? books.peek(account) : books.read(transaction, account, isolation_);
      deal.uses.push_back({account, seen.version, 0});
      return seen.balance;
    };
    const auto change = [&](std::size_t account, std::int64_t by) {
      const Account seen = books.read(transaction, account, isolation_);
      books.write(transaction, account, {seen.version + 1, seen.balance + by});
      deal.uses.push_back({account, seen.version, by});
      linger(random);
    };
    if (is_audit) {
      std::int64_t total = 0;
      for (std::size_t account = 0; account < accounts; ++account) total += look(account);
      deal.is_unbalanced = total != 0;
      return deal;
    }
    if (is_transfer) {
      change(first, -amount);
      change(second, amount);
    } else {
      look(first);
    }
    deal.number = transaction.read(books.ledger.deals_made.at(thread)) + 1;
    transaction.write(books.ledger.deals_made.at(thread), deal.number);
    return deal;
  });
}

void Exchange::run(Heap& heap, sim::MemoryRecorder& recorder, std::uint64_t seed) {
  const auto trade = [&](std::size_t thread) {
    std::mt19937_64 random(seed * threads + thread);
    for (std::size_t turn = 0; turn < deals_per_thread; ++turn) {
      linger(random);
      Deal deal = make_deal(heap, thread, random);
      const std::lock_guard guard(mutex_);
      deals_.push_back(std::move(deal));
      recorder.acknowledge(deals_.size());
    }
  };
  std::array<std::future<void>, threads> traders;
  for (std::size_t thread = 0; thread < threads; ++thread)
    traders.at(thread) = std::async(std::launch::async, trade, thread);
  for (std::future<void>& trader : traders) trader.get();
}

std::size_t Exchange::unbalanced_audits() const {
  return std::ranges::count_if(deals_, &Deal::is_unbalanced);
}

std::size_t Exchange::reads_across_threads() const {
  return std::ranges::count_if(deals_, [&](const Deal& reader) {
    const Use& read = reader.uses.front();
    const auto made_it = [&](const Use& use) {
      return use.change != 0 && use.account == read.account && use.version_seen + 1 == read.version_seen;
    };
    return read.change == 0 && std::ranges::any_of(deals_, [&](const Deal& writer) {
             return writer.thread != reader.thread && std::ranges::any_of(writer.uses, made_it);
           });
  });
}

std::optional<std::string> Exchange::judge(Heap& heap, std::uint64_t acknowledged) const {
  const Books books(heap);
  std::array<Account, accounts> expected;
  for (std::size_t at = 0; at < deals_.size(); ++at) {
    const Deal& deal = deals_[at];
    const bool survives =
        deal.number == 0 ? at < acknowledged : deal.number <= books.ledger.deals_made.at(deal.thread);
    const std::string name = format_text("transaction {} of thread {}", deal.number, deal.thread);
    if (!survives && at < acknowledged) return name + " had returned, and is lost";
    if (!survives) continue;
    for (const Use& use : deal.uses) {
      if (books.peek(use.account).version < use.version_seen) {
        return format_text("{} survives the one whose change to account {} it read", name, use.account);
      }
      expected.at(use.account).version += use.change != 0 ? 1 : 0;
      expected.at(use.account).balance += use.change;
    }
  }
  for (std::size_t account = 0; account < accounts; ++account) {
    const Account found = books.peek(account);
    if (found.version != expected.at(account).version || found.balance != expected.at(account).balance) {
      return format_text("account {} is not the sum of the transactions that survive", account);
    }
  }
  return std::nullopt;
}

}  // namespace perdure::testing
