#include "bank.hpp"

// Each change is declared before it is made.
void transfer(perdure::Heap& heap, Bank& bank, std::size_t from, std::size_t to, std::int64_t amount) {
  heap.transact([&] {
    perdure::will_write(bank.accounts.at(from));
    bank.accounts.at(from).balance -= amount;
    perdure::will_write(bank.accounts.at(to));
    bank.accounts.at(to).balance += amount;
    perdure::will_write(bank.transfers);
    bank.transfers++;
  });
}
