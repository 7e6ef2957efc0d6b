#pragma once

#include <perdure/replica/member.hpp>

#include <optional>
#include <string>

#include "cli/support/arguments.hpp"
#include "cli/support/heap_arguments.hpp"

namespace perdure::cli {

/// `--raft`, `--peers` and `--secret-file`, for a command that can be a cluster's member.
class MemberArguments {
 public:
  void declare(Arguments& arguments);

  /// Whether any of them was given.
  [[nodiscard]] bool is_given() const { return address_ || peers_ || secret_file_; }

  /// These arguments, and the `--options` of `heap`. Events go to standard error. Throws `Error` if one is
  /// missing or bad, or if this program was built without replication.
  [[nodiscard]] replica::MemberOptions options(const HeapArguments& heap) const;

 private:
  std::optional<std::string> address_;
  std::optional<std::string> peers_;
  std::optional<std::string> secret_file_;
};

/// For a program that was built without `PERDURE_HAS_REPLICA`.
[[noreturn]] void fail_without_replication();

}  // namespace perdure::cli
