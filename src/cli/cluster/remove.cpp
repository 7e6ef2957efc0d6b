#include "cli/cluster/client_arguments.hpp"
#include "cli/cluster/commands.hpp"
#include "cli/cluster/report.hpp"
#include "cli/support/output.hpp"
#include "cli/text/escape.hpp"

namespace perdure::cli {
namespace {

class ClusterRemove final : public Command {
 public:
  void declare(Arguments& arguments) override {
    arguments.positional("MEMBER", member_, "Its id or its address. It need not be running");
    client_.declare(arguments);
  }

  Exit run() override {
    client_.cluster().remove(member_);
    print_line("Removed {}", escaped(member_));
    return Exit::success;
  }

 private:
  ClientArguments client_;
  std::string member_;
};

}  // namespace

const CommandEntry cluster_remove_command = {"remove", "Take a member out of the cluster for good",
                                             make_command<ClusterRemove>};

}  // namespace perdure::cli
