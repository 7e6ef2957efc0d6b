#include "cli/cluster/client_arguments.hpp"

#include "base/error.hpp"

namespace perdure::cli {

void ClientArguments::declare(Arguments& arguments) {
  arguments.option("--peers", "LIST", peers_, "HOST:PORT of some or all members, with commas between")
      .required = true;
  arguments.option("--secret-file", "FILE", secret_file_, "Holds the cluster's secret, if it has one");
  arguments.option("--timeout", "TIME", timeout_, "How long to wait for the cluster: 5s by default");
}

replica::ClientOptions ClientArguments::options() const {
  replica::ClientOptions options;
  options.members = replica::parse_addresses(peers_);
  if (secret_file_) options.secret = replica::read_secret(*secret_file_);
  if (timeout_) {
    // A comma would start another option.
    if (timeout_->find(',') != std::string::npos) {
      fail(ErrorCode::invalid_argument, "--timeout takes a time such as 1.5s, not '{}'", *timeout_);
    }
    options.set("timeout=" + *timeout_);
  }
  return options;
}

}  // namespace perdure::cli
