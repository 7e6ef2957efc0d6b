#pragma once

#include <perdure/heap.hpp>

#include <array>
#include <cstddef>
#include <cstdint>

struct Bank {
  static constexpr std::int64_t opening_balance = 100;

  struct alignas(64) Account {
    std::int64_t balance = opening_balance;
  };

  std::array<Account, 4> accounts;
  std::uint64_t transfers = 0;
};

void transfer(perdure::Heap& heap, Bank& bank, std::size_t from, std::size_t to, std::int64_t amount);
