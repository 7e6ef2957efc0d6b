#include "base/error.hpp"
#include "cli/cluster/client_arguments.hpp"
#include "cli/cluster/commands.hpp"
#include "cli/cluster/report.hpp"
#include "cli/support/output.hpp"

namespace perdure::cli {
namespace {

class ClusterTransfer final : public Command {
 public:
  void declare(Arguments& arguments) override {
    arguments.positional("MEMBER", member_,
                         "The id or the address of the next leader: by default any other voter");
    client_.declare(arguments);
    arguments.flag("--json", json_, "Report as JSON");
  }

  Exit run() override {
    // A script's unset variable should not mean any member.
    if (member_ == "")
      fail(ErrorCode::invalid_argument, "MEMBER is empty. Give an id or an address, or leave it out");
    const replica::Seat leader = client_.cluster().transfer(member_.value_or(""));
    json_ ? json_of_seat(leader).print() : print_line("The leader is {}", describe_seat(leader));
    return Exit::success;
  }

 private:
  ClientArguments client_;
  std::optional<std::string> member_;
  bool json_ = false;
};

}  // namespace

const CommandEntry cluster_transfer_command = {"transfer", "Make another member the leader",
                                               make_command<ClusterTransfer>};

}  // namespace perdure::cli
