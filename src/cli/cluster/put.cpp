#include <perdure/replica/map.hpp>

#include "cli/cluster/client_arguments.hpp"
#include "cli/cluster/commands.hpp"
#include "cli/support/map_arguments.hpp"
#include "cli/support/value_arguments.hpp"

namespace perdure::cli {
namespace {

class ClusterPut final : public Command {
 public:
  void declare(Arguments& arguments) override {
    arguments.positional("KEY", key_, "Up to 64 KiB");
    value_.declare(arguments);
    client_.declare(arguments);
    data_.declare(arguments);
  }

  Exit run() override {
    const std::string key = data_.key("KEY", key_);
    replica::MapClient(client_.options()).put(key, value_.read(data_, replica::MapService::max_value_bytes));
    return Exit::success;
  }

 private:
  ClientArguments client_;
  DataArguments data_;
  std::string key_;
  ValueInput value_;
};

}  // namespace

const CommandEntry cluster_put_command = {"put", "Store a value in a cluster of the map service",
                                          make_command<ClusterPut>};

}  // namespace perdure::cli
