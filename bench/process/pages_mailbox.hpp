#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "harness/program.hpp"

namespace perdure::bench {

/// Gives orders to programs/pages.cpp, which follows them one after another.
class PagesMailbox {
 public:
  /// Creates the directory.
  explicit PagesMailbox(const std::filesystem::path& directory);

  /// Starts the program that reads this mailbox.
  [[nodiscard]] std::vector<std::string> command(std::uint64_t size_mib) const;

  // Each returns the order's number.

  /// Each step computes, and then changes a random page. The answer is the time in nanoseconds.
  unsigned order_work(std::uint64_t steps, std::uint64_t spins_per_step);
  unsigned order_checksum() { return post("sum"); }

  /// `runner` is the program or its supervisor.
  [[nodiscard]] std::uint64_t await_answer(unsigned order, const Program& runner) const;

 private:
  unsigned post(const std::string& text);

  std::filesystem::path directory_;
  unsigned order_count_ = 0;
};

}  // namespace perdure::bench
