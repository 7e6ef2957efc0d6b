#pragma once

// The demo's application: a bank in which every word of the dictionary has an account.

#include <perdure/perdure.hpp>

#include <array>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <random>
#include <string>
#include <vector>

namespace demo {

using Words = std::vector<std::string>;

inline constexpr std::int64_t opening_balance = 1000;

/// Accounts are named by their place in the word list. They may be overdrawn.
struct Transfer {
  std::size_t from = 0;
  std::size_t to = 0;
  std::int64_t amount = 0;
};

/// Makes up transfers. The same teller always makes the same ones, so an audit can go over them again.
class Teller {
 public:
  Teller(unsigned number, std::size_t accounts) : random_(number), accounts_(accounts) {}

  Transfer next();

 private:
  std::mt19937_64 random_;
  std::size_t accounts_;
};

struct Audit {
  std::int64_t coins = 0;
  /// Accounts that are missing, unknown, or not at the balance that the recorded transfers give.
  std::uint64_t wrong_accounts = 0;
};

class Bank {
 public:
  /// `words` are distinct, at least two, and outlive this.
  Bank(perdure::Heap& heap, const Words& words);

  void open_accounts();

  /// Makes a transfer and counts it to its teller. Any number of tellers may call this at once.
  void make(const Transfer& transfer, unsigned teller);

  [[nodiscard]] std::int64_t balance(std::size_t account) const;
  [[nodiscard]] std::uint64_t transfers_by(unsigned teller) const;

  /// Works out every balance afresh from the counts of the first `tellers` tellers, and compares.
  [[nodiscard]] Audit audit(unsigned tellers) const;

 private:
  perdure::Heap& heap_;
  const Words& words_;
  perdure::Map& balances_;
  perdure::Map& counts_;
  /// Ordinary locks in ordinary memory, each shared by many accounts.
  std::array<std::mutex, 1024> locks_;
};

}  // namespace demo
