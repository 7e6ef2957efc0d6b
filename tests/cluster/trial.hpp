#pragma once

#include <perdure/replica/cluster.hpp>

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/bytes.hpp"
#include "cluster/dice.hpp"
#include "cluster/link_proxy.hpp"
#include "cluster/request_history.hpp"
#include "cluster/traffic.hpp"
#include "replica/wire/questions.hpp"
#include "support/cluster_processes.hpp"

namespace perdure::testing {

struct TrialSetup {
  std::size_t founders = 3;
  /// Further addresses, where members can be added.
  std::size_t spares = 0;
  std::chrono::milliseconds election_timeout{100};
  /// So small that a member that is away for a second needs a copy of the heap.
  std::uint64_t log_bytes = 32 * kib;
  /// How many seeds the long run tries. The short one tries one.
  std::uint64_t long_run_seeds = 10;
  /// Where the first members keep their heaps, if not in a temporary directory.
  std::vector<std::filesystem::path> heaps{};
};

/// A cluster of processes behind a `LinkProxy`, the history of its clients, and a journal of what was done to
/// it. Whatever must never happen is thrown when it is seen: a member that exits by itself, two leaders in
/// one term, members that differ, and a wait of more than a minute. One thread at a time may use it.
class Trial {
 public:
  /// For each seed, founds a cluster and runs `scenario` on it. The first failure ends that, names its seed,
  /// and keeps the journal, the history, the logs and the heaps.
  static void run(const TrialSetup& setup, const std::function<void(Trial&)>& scenario);

  [[nodiscard]] const TrialSetup& setup() const { return setup_; }
  Dice& dice() { return dice_; }
  RequestHistory& history() { return history_; }
  ClusterProcesses& processes() { return processes_; }
  [[nodiscard]] const std::string& address(std::size_t member) const { return addresses_.at(member); }
  /// With a timeout that no healthy cluster reaches.
  [[nodiscard]] replica::ClientOptions client_options() const;

  /// Those that the cluster should have. A scenario that adds or removes one says so here.
  std::set<std::size_t> members;
  [[nodiscard]] std::vector<std::size_t> members_but(std::size_t member) const;
  /// `NAME=value` entries for the members that start from now on.
  std::vector<std::string> environment;
  /// Members whose `log_size` is not the setup's, from their next start.
  std::map<std::size_t, std::uint64_t> own_log_bytes;

  void note(const std::string& event);
  /// Notes it, and counts it.
  void note_fault(const std::string& event);

  /// These do nothing to a member that is in that state already.
  void start(std::size_t member);
  void kill(std::size_t member);
  void terminate(std::size_t member);
  void pause(std::size_t member);
  void resume(std::size_t member);
  void wipe(std::size_t member);
  /// Calls `meanwhile` once no member can run another instruction, and before it waits for their ends.
  void kill_all(const std::function<void()>& meanwhile);
  /// From now on it may exit by itself.
  void release(std::size_t member) { running_.erase(member); }
  [[nodiscard]] bool is_awake(std::size_t member) const;

  /// Those that `callers` make to `callees`.
  void set_links(const std::vector<std::size_t>& callers, const std::vector<std::size_t>& callees, Link link);
  /// Cuts the links between `group` and all others, both ways.
  void isolate(const std::vector<std::size_t>& group, Link link);
  LinkProxy& proxy() { return proxy_; }

  void start_traffic();
  void stop_traffic();

  /// What the member says of itself, whatever is cut. Nothing if it does not answer.
  std::optional<replica::Answer> ask(std::size_t member);
  /// The one in the latest term, of those that claim to lead.
  std::optional<std::size_t> leader();

  /// `what` completes "waited for".
  void wait_for(const std::string& what, const std::function<bool()>& holds);
  std::size_t wait_for_leader();
  /// By a transfer.
  void make_leader(std::size_t member);
  /// One try, which may well fail while there are faults.
  void try_transfer(std::size_t member);
  /// Until the cluster has acknowledged this many more.
  void wait_for_updates(std::uint64_t count);

  /// Opens all links, and resumes or starts all members.
  void heal();
  /// Heals, and waits until the voters are `members` and hold equal contents. Returns the leader.
  std::size_t settle();
  /// Stops the traffic, settles, reads every key once more, and gives the checker's verdict.
  ProcessResult judge();
  /// Throws unless the history is linearizable, and all members then stop cleanly.
  void finish();

  [[nodiscard]] std::uint64_t faults() const { return faults_; }
  /// These two count only what `ask` has come upon.
  [[nodiscard]] std::uint64_t elections() const { return leader_of_term_.size(); }
  [[nodiscard]] std::uint64_t copies() const { return copies_; }

 private:
  Trial(const TrialSetup& setup, std::uint64_t seed);

  [[nodiscard]] std::vector<std::string> command_line(const ClusterProcesses::Place& place) const;
  void check_health();
  [[nodiscard]] bool is_whole(const replica::ClusterStatus& status) const;
  [[nodiscard]] std::string summary() const;
  void keep_evidence(const std::filesystem::path& directory);

  const TrialSetup setup_;
  const std::uint64_t seed_;
  const std::vector<std::string> addresses_;
  Dice dice_;
  LinkProxy proxy_;
  ClusterProcesses processes_;
  RequestHistory history_;
  std::optional<Traffic> traffic_;

  std::set<std::size_t> running_;
  std::set<std::size_t> paused_;
  std::string journal_;
  std::uint64_t faults_ = 0;
  std::map<std::uint64_t, replica::MemberId> leader_of_term_;
  std::map<std::size_t, std::uint64_t> copies_since_start_;
  std::uint64_t copies_ = 0;
};

}  // namespace perdure::testing
