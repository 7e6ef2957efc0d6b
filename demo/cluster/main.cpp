// Usage: perdure_demo_cluster
//
// Kills the leader of a busy cluster, and shows that no acknowledged write is lost.

#include <perdure/replica/cluster.hpp>
#include <perdure/replica/member.hpp>

#include <algorithm>
#include <cstdio>
#include <functional>
#include <stdexcept>
#include <thread>

#include "members.hpp"
#include "stage.hpp"
#include "traffic.hpp"

namespace demo {
namespace {

using namespace std::chrono_literals;
using namespace perdure::replica;

constexpr auto writing_time = 500ms;
constexpr auto patience = 60s;

struct Interrupted {};

class Story {
 public:
  Story() {
    options_.members = members_.addresses();
    options_.timeout = patience;
  }

  /// Returns whether the cluster kept its promises.
  bool tell() {
    introduce();
    const bool has_all_writes = kill_leader_under_load();
    restart_victim();
    return members_.show("compare") && has_all_writes;
  }

 private:
  void introduce() {
    std::printf("Perdure demo: three members of a replicated map, with their heaps in %s\n\n",
                directory_.path().c_str());
    std::printf("$ PEERS=%s\n", members_.peers().c_str());
    for (std::size_t index = 0; index < Members::count; ++index) {
      std::printf("$ perdure cluster member %zu.heap --raft %s --peers $PEERS &\n", index,
                  members_.addresses()[index].c_str());
    }
    wait_for("three members and a leader", [&] {
      return look() && std::ranges::all_of(status_.members, [&](const auto& row) {
               return row.status.leader == status_.leader;
             });
    });
    show_status();
  }

  bool kill_leader_under_load() {
    std::printf(
        "\n%u clients each put one key after another. A reply means that two members have it on disk.\n",
        Traffic::writer_count);
    Traffic traffic(options_);
    keep_writing(traffic);
    wait_for("a leader", [&] { return look(); });
    victim_ = index_of(leader().seat.address);
    const Clock::time_point killed = Clock::now();
    members_.kill(victim_);
    const Traffic::Counts at_kill = traffic.acknowledged();
    std::printf("  killed     the leader, %s, with SIGKILL, after %s acknowledged writes\n",
                members_.addresses()[victim_].c_str(), grouped(total_of(at_kill)).c_str());

    // A client's first reply may have been on its way from the dead leader.
    wait_for("a write", [&] {
      return !std::ranges::equal(traffic.acknowledged(), at_kill,
                                 [](std::uint64_t now, std::uint64_t then) { return now <= then + 1; });
    });
    std::printf("  resumed    after a gap of %.0f ms (the election timeout is %s ms)\n",
                milliseconds_since(killed), grouped(MemberOptions().election_timeout.count()).c_str());
    keep_writing(traffic);

    const Traffic::Counts all = traffic.stop();
    const std::uint64_t lost = count_lost(options_, all);
    std::printf("  read back  all %s acknowledged writes: %s missing or wrong\n",
                grouped(total_of(all)).c_str(), grouped(lost).c_str());
    show_status();
    return lost == 0;
  }

  void restart_victim() {
    wait_for("a leader", [&] { return look(); });
    const std::uint64_t target = leader().status.applied;
    const std::string& address = members_.addresses()[victim_];
    std::printf("\nThe dead member starts again, on the heap that the kill left.\n");
    const Clock::time_point restarted = Clock::now();
    members_.start(victim_);
    wait_for("the member to catch up", [&] {
      return look() && std::ranges::any_of(status_.members, [&](const auto& row) {
               return row.seat.address == address && row.status.applied >= target;
             });
    });
    std::printf("  caught up  in %.0f ms\n", milliseconds_since(restarted));
    show_status();
  }

  void keep_writing(const Traffic& traffic) {
    const std::uint64_t before = total_of(traffic.acknowledged());
    const Clock::time_point end = Clock::now() + writing_time;
    wait_for("writes", [&] { return total_of(traffic.acknowledged()) > before && Clock::now() > end; });
  }

  void wait_for(const std::string& what, const std::function<bool()>& holds) {
    for (const Clock::time_point deadline = Clock::now() + patience;; std::this_thread::sleep_for(5ms)) {
      if (stop_signal != 0) throw Interrupted();
      members_.check();
      if (holds()) return;
      if (Clock::now() > deadline) throw std::runtime_error("waited in vain for " + what);
    }
  }

  /// Asks for the status, and returns whether there is a leader.
  bool look() {
    ClientOptions brief = options_;
    brief.timeout = 1s;
    try {
      status_ = Cluster(brief).status();
    } catch (const perdure::Error& error) {
      if (error.code() != perdure::ErrorCode::unavailable) throw;
      return false;
    }
    return status_.leader != 0;
  }

  [[nodiscard]] const ClusterStatus::Row& leader() const {
    const auto row =
        std::ranges::find(status_.members, status_.leader, [](const auto& one) { return one.seat.id; });
    return status_.members.at(static_cast<std::size_t>(row - status_.members.begin()));
  }

  [[nodiscard]] std::size_t index_of(const std::string& address) const {
    return static_cast<std::size_t>(std::ranges::find(members_.addresses(), address) -
                                    members_.addresses().begin());
  }

  /// An election that happens to be under way is no failure.
  void show_status() const { static_cast<void>(members_.show("status")); }

  HeapDirectory directory_{".", /*keep=*/false};
  Members members_{directory_.path()};
  ClientOptions options_;
  ClusterStatus status_;
  std::size_t victim_ = 0;
};

}  // namespace
}  // namespace demo

int main(int argc, char** /*argv*/) {
  if (argc > 1) {
    std::fputs(
        "Usage: perdure_demo_cluster\nRuns three members in a scratch directory here, and removes it.\n",
        stderr);
    return 2;
  }
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  demo::catch_stop_signals();
  try {
    const bool has_survived = demo::Story().tell();
    std::puts(has_survived ? "\nSurvived the loss of the leader: no acknowledged write was lost."
                           : "\nFAILED: an acknowledged write is missing, or the members differ.");
    return has_survived ? 0 : 1;
  } catch (const demo::Interrupted&) {
    return 128 + demo::stop_signal;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "perdure_demo_cluster: %s\n", error.what());
    return 2;
  }
}
