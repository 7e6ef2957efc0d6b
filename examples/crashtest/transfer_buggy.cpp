#include "bank.hpp"

// The planted bug: a checkpoint may fall between the two sections, and a crash then loses the money.
void transfer(perdure::Heap& heap, Bank& bank, std::size_t from, std::size_t to, std::int64_t amount) {
  {
    const auto section = heap.write();
    bank.accounts.at(from).balance -= amount;
  }
  {
    const auto section = heap.write();
    bank.accounts.at(to).balance += amount;
    bank.transfers++;
  }
}
