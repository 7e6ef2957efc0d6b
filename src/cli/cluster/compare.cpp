#include "cli/cluster/client_arguments.hpp"
#include "cli/cluster/commands.hpp"
#include "cli/cluster/report.hpp"
#include "cli/support/output.hpp"
#include "cli/text/escape.hpp"

namespace perdure::cli {
namespace {

class ClusterCompare final : public Command {
 public:
  void declare(Arguments& arguments) override {
    client_.declare(arguments);
    arguments.flag("--json", json_, "Report as JSON");
  }

  Exit run() override {
    const replica::ClusterStatus cluster = client_.cluster().compare();
    const Exit exit = judge(cluster);
    if (json_) {
      json_of_cluster(cluster).boolean("same", exit == Exit::success).print();
    } else if (exit == Exit::success) {
      print_line("Compared {}: no difference", count_of(cluster.members.size(), "member"));
    } else {
      print_cluster(cluster);
    }
    return exit;
  }

 private:
  static Exit judge(const replica::ClusterStatus& cluster) {
    Exit exit = Exit::success;
    for (const auto& row : cluster.members) {
      if (row.problem.empty()) continue;
      print_message(format_text("{} was not compared: {}", describe_seat(row.seat), escaped(row.problem)));
      exit = Exit::error;
    }
    return warn_of_divergence(cluster) ? Exit::negative : exit;
  }

  ClientArguments client_;
  bool json_ = false;
};

}  // namespace

const CommandEntry cluster_compare_command = {"compare", "Check that all members hold the same",
                                              make_command<ClusterCompare>};

}  // namespace perdure::cli
