// A program to try `perdure crashtest` on. It finds the bug in bank_buggy, and passes bank_fixed:
//
//   perdure crashtest --run 'bank_buggy run bank.heap' --check 'bank_buggy check bank.heap'
//
// bank_undeclared and bank_declared are such a pair for persistent memory. Give both commands the options
// engine=undo,medium=dax-emulated.

#include "bank.hpp"

#include <exception>
#include <iostream>
#include <string>
#include <string_view>

namespace {

// Makes ten transfers, and reports each once it is durable.
int run(perdure::Heap& heap, Bank& bank) {
  for (std::size_t turn = 0; turn < 10; ++turn) {
    transfer(heap, bank, turn % bank.accounts.size(), (turn + 1) % bank.accounts.size(), 25);
    heap.sync();
    std::cout << "confirmed " << bank.transfers << '\n';
  }
  return 0;
}

// Standard input holds what `run` had printed when the power failed.
int check(const Bank& bank) {
  std::uint64_t confirmed = 0;
  for (std::string word; std::cin >> word >> confirmed;) continue;
  if (bank.transfers < confirmed) {
    std::cout << confirmed << " transfers were confirmed, but the bank knows of " << bank.transfers << '\n';
    return 1;
  }
  std::int64_t total = 0;
  for (const Bank::Account& account : bank.accounts) total += account.balance;
  const std::int64_t expected = Bank::opening_balance * std::ssize(bank.accounts);
  if (total != expected) {
    std::cout << "the accounts hold " << total << " in all, not " << expected << '\n';
    return 1;
  }
  return 0;
}

}  // namespace

int main(int argc, char** argv) try {
  const std::string_view command = argc == 3 || argc == 4 ? argv[1] : "";
  if (command != "run" && command != "check") {
    std::cerr << "usage: bank run|check HEAP [OPTIONS]\n";
    return 2;
  }
  auto heap = perdure::Heap::open(argv[2], argc == 4 ? argv[3] : "");
  Bank& bank = heap.root<Bank>("bank");
  return command == "run" ? run(heap, bank) : check(bank);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
