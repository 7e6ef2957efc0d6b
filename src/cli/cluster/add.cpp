#include <algorithm>
#include <chrono>
#include <thread>

#include "base/error.hpp"
#include "cli/cluster/client_arguments.hpp"
#include "cli/cluster/commands.hpp"
#include "cli/cluster/report.hpp"
#include "cli/cluster/services.hpp"
#include "cli/support/output.hpp"
#include "cli/support/progress.hpp"
#include "cli/text/escape.hpp"

namespace perdure::cli {
namespace {

using AddClock = std::chrono::steady_clock;

constexpr std::chrono::milliseconds add_poll_interval{50};
/// For a member that was started just before this command.
constexpr std::chrono::milliseconds start_up_time{2000};

class ClusterAdd final : public Command {
 public:
  void declare(Arguments& arguments) override {
    arguments.positional("ADDRESS", address_, "The new member's --raft. It may be started before or after");
    client_.declare(arguments);
    arguments.flag("--json", json_, "Report as JSON");
  }

  Exit run() override {
    const std::vector<std::string> addresses = replica::parse_addresses(address_);
    if (addresses.size() != 1) fail(ErrorCode::invalid_argument, "add takes one address at a time");
    address_ = addresses.front();
    options_ = client_.options();
    replica::Cluster(options_).add(address_);
    wait_for_vote();
    if (json_) {
      json_of_seat(newcomer_.seat).boolean("voter", newcomer_.seat.is_voter).print();
    } else if (newcomer_.seat.is_voter) {
      print_line("Added {}. It has caught up, and votes", describe_seat(newcomer_.seat));
    } else {
      print_line("Added {}. It votes once it runs and has caught up", escaped(address_));
    }
    if (!newcomer_.seat.is_voter) explain_how_to_start();
    return Exit::success;
  }

 private:
  /// A copy may take any time, so the timeout counts only while something is wrong. Returns early if the
  /// member is not running.
  void wait_for_vote() {
    ProgressLine progress("Copying the heap");
    bool has_answered = false;
    for (auto last_well = AddClock::now();; std::this_thread::sleep_for(add_poll_interval)) {
      look();
      if (newcomer_.seat.is_voter) return;
      has_answered = has_answered || does_any_member_answer();
      const auto waited = AddClock::now() - last_well;
      if (is_listed_ && !has_answered && waited > std::min(start_up_time, options_.timeout)) return;
      if (const std::string hindrance = find_hindrance(); hindrance.empty()) {
        last_well = AddClock::now();
        show(progress);
      } else if (waited > options_.timeout) {
        fail(ErrorCode::unavailable,
             "{} is added, but has no vote yet: {}. Follow it with 'perdure cluster status'", address_,
             hindrance);
      }
    }
  }

  void look() {
    try {
      cluster_ = replica::Cluster(options_).status();
    } catch (const Error& error) {
      if (error.code() != ErrorCode::unavailable) throw;
      cluster_.leader = 0;
      return;
    }
    const auto row =
        std::ranges::find(cluster_.members, address_, [](const auto& one) { return one.seat.address; });
    is_listed_ = row != cluster_.members.end();
    if (is_listed_) newcomer_ = *row;
  }

  /// Also one that has not taken its seat, or that refuses us.
  [[nodiscard]] bool does_any_member_answer() const {
    replica::ClientOptions there = options_;
    there.members = {address_};
    try {
      static_cast<void>(replica::Cluster(there).status());
      return true;
    } catch (const Error& error) {
      return error.code() != ErrorCode::unavailable;
    }
  }

  [[nodiscard]] std::string find_hindrance() const {
    if (cluster_.leader == 0) return "the cluster has no leader";
    if (!is_listed_) return "the cluster no longer lists it";
    if (newcomer_.problem.empty() && newcomer_.status.role != replica::Role::waiting) return "";
    return format_text("it has not taken its seat ({}). See its log, and check its --peers",
                       newcomer_.problem.empty() ? "it waits" : escaped(newcomer_.problem));
  }

  void show(ProgressLine& progress) const {
    const replica::MemberStatus& status = newcomer_.status;
    if (status.role == replica::Role::copying) progress(status.copied_bytes, status.copy_bytes);
  }

  void explain_how_to_start() const {
    std::string peers;
    for (const auto& row : cluster_.members) add_to_list(peers, escaped(row.seat.address), ",");
    const std::optional<std::string> command = command_that_runs(cluster_.service);
    const std::string how = command ? format_text("{} --raft {} --peers {}{}", *command, address_, peers,
                                                  options_.secret.empty() ? "" : " --secret-file FILE")
                                    : format_text("the program that runs '{}', with the peers {}",
                                                  escaped(cluster_.service), peers);
    flush_output();
    print_message(format_text("{}. Start the member there, with a new directory:\n  {}",
                              escaped(newcomer_.problem), how));
  }

  ClientArguments client_;
  std::string address_;
  bool json_ = false;

  replica::ClientOptions options_;
  replica::ClusterStatus cluster_;
  replica::ClusterStatus::Row newcomer_;
  bool is_listed_ = false;
};

}  // namespace

const CommandEntry cluster_add_command = {"add", "Admit a new member, and wait until it votes",
                                          make_command<ClusterAdd>};

}  // namespace perdure::cli
