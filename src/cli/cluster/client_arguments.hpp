#pragma once

#include <perdure/replica/client.hpp>
#include <perdure/replica/cluster.hpp>

#include <optional>
#include <string>

#include "cli/support/arguments.hpp"

namespace perdure::cli {

/// `--peers`, `--secret-file` and `--timeout`, for a command that talks to a cluster.
class ClientArguments {
 public:
  void declare(Arguments& arguments);

  /// Throws `Error` if one is bad.
  [[nodiscard]] replica::ClientOptions options() const;
  [[nodiscard]] replica::Cluster cluster() const { return replica::Cluster(options()); }

 private:
  std::string peers_;
  std::optional<std::string> secret_file_;
  std::optional<std::string> timeout_;
};

}  // namespace perdure::cli
