#include "cli/support/member_arguments.hpp"

#include <perdure/replica/client.hpp>

#include "base/error.hpp"
#include "cli/support/daemon.hpp"

namespace perdure::cli {

void MemberArguments::declare(Arguments& arguments) {
  arguments.option("--raft", "HOST:PORT", address_, "Where the other members reach this one");
  arguments.option("--peers", "LIST", peers_, "The --raft addresses of all members, with commas between");
  arguments.option("--secret-file", "FILE", secret_file_,
                   "Holds the cluster's secret. Any address but loopback needs one");
}

#ifdef PERDURE_HAS_REPLICA
replica::MemberOptions MemberArguments::options(const HeapArguments& heap) const {
  if (!address_) {
    fail(ErrorCode::invalid_argument, "a member needs --raft HOST:PORT, at which the others reach it");
  }
  if (!peers_) {
    fail(ErrorCode::invalid_argument,
         "a member needs --peers, with the addresses of all members. For a cluster of one, repeat --raft's");
  }
  replica::MemberOptions options;
  // Spelled as in the peers, so that the two can be compared.
  const std::vector<std::string> own = replica::parse_addresses(*address_);
  if (own.size() != 1)
    fail(ErrorCode::invalid_argument, "--raft takes one address. The list goes in --peers");
  options.address = own.front();
  options.peers = replica::parse_addresses(*peers_);
  options.set(heap.option_text(Use::create));
  if (secret_file_) options.secret = replica::read_secret(*secret_file_);
  options.on_log = log_without_waiting;
  return options;
}
#else
replica::MemberOptions MemberArguments::options(const HeapArguments& /*heap*/) const {
  fail_without_replication();
}
#endif

void fail_without_replication() {
  fail(ErrorCode::unsupported,
       "this perdure was built without replication. Install libuv, libraft and libsodium, and run make");
}

}  // namespace perdure::cli
