#include <perdure/replica/map.hpp>

#include "cli/cluster/client_arguments.hpp"
#include "cli/cluster/commands.hpp"
#include "cli/support/map_arguments.hpp"
#include "cli/support/output.hpp"
#include "cli/support/value_arguments.hpp"
#include "cli/text/escape.hpp"

namespace perdure::cli {
namespace {

class ClusterGet final : public Command {
 public:
  void declare(Arguments& arguments) override {
    arguments.positional("KEY", key_, "The exit status is 1 if it is absent");
    client_.declare(arguments);
    arguments.flag("--stale", is_stale_,
                   "Ask the first member that answers, which may lag. It needs no leader");
    data_.declare(arguments);
    output_.declare(arguments);
  }

  Exit run() override {
    output_.validate();
    const std::string key = data_.key("KEY", key_);
    replica::ClientOptions options = client_.options();
    if (is_stale_) options.reads = replica::Reads::stale;
    const std::optional<std::string> value = replica::MapClient(std::move(options)).get(key);
    if (!value) {
      print_message(format_text("no key {} in the cluster's map", excerpt(key)));
      return Exit::negative;
    }
    output_.show(key, *value);
    return Exit::success;
  }

 private:
  ClientArguments client_;
  DataArguments data_;
  std::string key_;
  bool is_stale_ = false;
  ValueOutput output_;
};

}  // namespace

const CommandEntry cluster_get_command = {"get", "Print a value from a cluster of the map service",
                                          make_command<ClusterGet>};

}  // namespace perdure::cli
