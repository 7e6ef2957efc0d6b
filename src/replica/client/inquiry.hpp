#pragma once

// Puts a `Question` to members. Failures throw `Error`.

#include <string>
#include <vector>

#include "replica/client/search.hpp"

namespace perdure::replica {

/// Who asks.
struct Asker {
  Hello hello;
  std::string secret;
};

Answer ask_status(const Asker& asker, const std::string& address, std::chrono::milliseconds patience);

/// Finds the leader among `addresses`, and asks until its verdict is not `again`.
Answer ask_leader(const Asker& asker, std::vector<std::string> addresses, const Question& question,
                  Clock::time_point deadline);

}  // namespace perdure::replica
