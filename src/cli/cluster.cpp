#include <array>

#include "cli/cluster/commands.hpp"
#include "cli/commands.hpp"
#include "cli/support/member_arguments.hpp"

namespace perdure::cli {
namespace {

constexpr std::string_view cluster_summary = "Run and look after clusters of replicated heaps";

#ifdef PERDURE_HAS_REPLICA
constexpr std::array cluster_commands = {
    &cluster_member_command, &cluster_status_command,   &cluster_add_command,
    &cluster_remove_command, &cluster_transfer_command, &cluster_compare_command,
    &cluster_put_command,    &cluster_get_command,      &cluster_del_command,
};
#else
class AbsentCluster final : public Command {
 public:
  void declare(Arguments& arguments) override { arguments.verbatim(words_); }
  Exit run() override { fail_without_replication(); }

 private:
  std::vector<std::string> words_;
};
#endif

}  // namespace

#ifdef PERDURE_HAS_REPLICA
const CommandEntry cluster_command = {
    .name = "cluster", .summary = cluster_summary, .subcommands = cluster_commands};
#else
const CommandEntry cluster_command = {"cluster", cluster_summary, make_command<AbsentCluster>};
#endif

}  // namespace perdure::cli
