#include "cli/cluster/client_arguments.hpp"
#include "cli/cluster/commands.hpp"
#include "cli/cluster/report.hpp"
#include "cli/support/output.hpp"

namespace perdure::cli {
namespace {

class ClusterStatusCommand final : public Command {
 public:
  void declare(Arguments& arguments) override {
    client_.declare(arguments);
    arguments.flag("--json", json_, "Report as JSON");
  }

  Exit run() override {
    const replica::ClusterStatus cluster = client_.cluster().status();
    json_ ? json_of_cluster(cluster).print() : print_cluster(cluster);
    const bool has_diverged = warn_of_divergence(cluster);
    if (cluster.leader == 0) {
      print_message(cluster.cluster.empty()
                        ? "no leader: a new cluster forms once all its founders run"
                        : "no leader: an election is under way, or no majority of the voters is in touch");
    }
    return cluster.leader == 0 || has_diverged ? Exit::negative : Exit::success;
  }

 private:
  ClientArguments client_;
  bool json_ = false;
};

}  // namespace

const CommandEntry cluster_status_command = {"status", "Show the members, and which of them leads",
                                             make_command<ClusterStatusCommand>};

}  // namespace perdure::cli
