#include "bank.hpp"

// One section: after a crash the heap holds all of the transfer or none of it.
void transfer(perdure::Heap& heap, Bank& bank, std::size_t from, std::size_t to, std::int64_t amount) {
  const auto section = heap.write();
  bank.accounts.at(from).balance -= amount;
  bank.accounts.at(to).balance += amount;
  bank.transfers++;
}
