#include "bank.hpp"

// The planted bug: the second account is not declared, so its line is neither logged nor written back.
void transfer(perdure::Heap& heap, Bank& bank, std::size_t from, std::size_t to, std::int64_t amount) {
  heap.transact([&] {
    perdure::will_write(bank.accounts.at(from));
    bank.accounts.at(from).balance -= amount;
    bank.accounts.at(to).balance += amount;
    perdure::will_write(bank.transfers);
    bank.transfers++;
  });
}
