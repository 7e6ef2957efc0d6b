#include <perdure/replica/map.hpp>

#include "cli/cluster/client_arguments.hpp"
#include "cli/cluster/commands.hpp"
#include "cli/support/map_arguments.hpp"
#include "cli/support/output.hpp"
#include "cli/text/escape.hpp"

namespace perdure::cli {
namespace {

class ClusterDel final : public Command {
 public:
  void declare(Arguments& arguments) override {
    arguments.positional("KEY", key_, "The exit status is 1 if it is absent");
    client_.declare(arguments);
    data_.declare(arguments);
  }

  Exit run() override {
    const std::string key = data_.key("KEY", key_);
    if (replica::MapClient(client_.options()).erase(key)) return Exit::success;
    print_message(format_text("no key {} in the cluster's map", excerpt(key)));
    return Exit::negative;
  }

 private:
  ClientArguments client_;
  DataArguments data_;
  std::string key_;
};

}  // namespace

const CommandEntry cluster_del_command = {"del", "Remove a key from a cluster of the map service",
                                          make_command<ClusterDel>};

}  // namespace perdure::cli
