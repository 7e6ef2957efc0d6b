#pragma once

#include <perdure/heap.hpp>

#include <array>
#include <cstddef>
#include <cstdint>

struct Bank {
  static constexpr std::int64_t opening_balance = 100;

  std::array<std::int64_t, 4> balances = {opening_balance, opening_balance, opening_balance, opening_balance};
  std::uint64_t transfers = 0;
};

void transfer(perdure::Heap& heap, Bank& bank, std::size_t from, std::size_t to, std::int64_t amount);
