#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "base/threads.hpp"
#include "replica/wire/handshake.hpp"
#include "replica/wire/questions.hpp"

namespace perdure::replica {

/// Goes round a cluster's members, and follows their hints, until one serves.
class Search {
 public:
  Search(std::vector<std::string> addresses, Hello hello, std::string secret);

  /// When to call `try_next`. After a whole round without luck it rests, so as not to hinder an election.
  [[nodiscard]] Clock::time_point next_try() const { return next_try_; }

  /// Calls the next member, and returns about by `deadline`. Throws if all that answered in this round
  /// have refused the caller.
  std::optional<Call> try_next(Clock::time_point deadline);

  // What became of the call.

  /// From here on, members of any other cluster are passed over.
  void note_success();
  void note_redirect(const Redirect& redirect);
  void note_failure(std::string problem);

  /// Of the last call.
  [[nodiscard]] const std::string& address() const { return address_; }
  /// How long a member that works may be silent.
  [[nodiscard]] std::chrono::milliseconds patience() const { return patience_; }
  /// Why the last members did not serve.
  [[nodiscard]] std::string problems() const;

 private:
  void end_round();

  std::vector<std::string> addresses_;
  Hello hello_;
  std::string secret_;

  std::size_t cursor_ = 0;
  std::string hint_;
  std::string address_;
  bool was_hinted_ = false;
  Uuid cluster_;
  std::chrono::milliseconds patience_{500};
  Clock::time_point next_try_;

  // Since the last success.
  std::size_t tries_ = 0;
  unsigned silent_rounds_ = 0;
  bool was_welcomed_ = false;
  std::optional<Error> denial_;
  std::vector<std::pair<std::string, std::string>> problems_;
};

}  // namespace perdure::replica
