// Moves money between two accounts that outlive the program. A transfer that would overdraw is rolled back.
// Usage: transfer HEAP AMOUNT

#include <perdure/perdure.hpp>

#include <cstdint>
#include <iostream>
#include <stdexcept>
#include <string>

struct Accounts {
  std::int64_t checking = 100;
  std::int64_t savings = 0;
  perdure::Vector<std::int64_t> transfers;
};

int main(int argc, char** argv) try {
  if (argc != 3) {
    std::cerr << "usage: transfer HEAP AMOUNT\n";
    return 2;
  }
  const std::int64_t amount = std::stoi(argv[2]);
  auto heap = perdure::Heap::open(argv[1], "engine=redo");
  auto& accounts = heap.root<Accounts>("accounts");
  try {
    heap.transact([&](perdure::Transaction& transaction) {
      accounts.transfers.push_back(amount);
      transaction.write(accounts.checking, accounts.checking - amount);
      transaction.write(accounts.savings, accounts.savings + amount);
      if (accounts.checking < 0 || accounts.savings < 0) throw std::range_error("overdrawn");
    });
  } catch (const std::range_error& refusal) {
    std::cout << refusal.what() << ": ";
  }
  std::cout << "checking " << accounts.checking << ", savings " << accounts.savings << ", transfers "
            << accounts.transfers.size() << '\n';
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
