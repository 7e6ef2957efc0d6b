#include "cli/cluster/commands.hpp"
#include "cli/cluster/services.hpp"
#include "cli/support/daemon.hpp"
#include "cli/support/heap_arguments.hpp"
#include "cli/support/member_arguments.hpp"
#include "cli/support/output.hpp"

namespace perdure::cli {
namespace {

class ClusterMember final : public Command {
 public:
  void declare(Arguments& arguments) override {
    heap_.declare(arguments, "Of the member and its heap, as in election_timeout=1s,max_size=8GiB");
    arguments.option("--service", "NAME", service_, "map (the default), graph or votes");
    member_.declare(arguments);
  }

  Exit run() override {
    constexpr std::uint64_t open_files = 8192;
    const std::unique_ptr<replica::Service> service = make_service(service_);
    replica::MemberOptions options = member_.options(heap_);
    options.on_stop = request_ending;
    allow_open_files(open_files);
    ignore_hangups();
    hold_endings();

    replica::Member member = replica::Member::start(heap_.path(), *service, std::move(options));
    log_without_waiting(
        format_text("running the {} service on {}, at {}", service_, heap_.path(), member.status().address));
    wait_for_ending();
    member.stop();
    log_without_waiting(format_text("closed {}", heap_.path()));
    return Exit::success;
  }

 private:
  HeapArguments heap_;
  MemberArguments member_;
  std::string service_ = "map";
};

}  // namespace

const CommandEntry cluster_member_command = {"member", "Run one member of a cluster, until SIGTERM",
                                             make_command<ClusterMember>};

}  // namespace perdure::cli
