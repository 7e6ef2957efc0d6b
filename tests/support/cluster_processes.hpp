#pragma once

// Link `perdure_cluster_processes`.

#include <perdure/replica/client.hpp>
#include <perdure/replica/status.hpp>

#include <csignal>
#include <cstddef>
#include <deque>
#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "support/process.hpp"
#include "support/temp_dir.hpp"

namespace perdure::testing {

/// The members of a cluster as real processes, numbered from 0. They die with this object, or with the test's
/// process. If the test has failed by then, their logs are printed. One thread at a time may use it.
///
/// Each wait throws, with the logs, after a minute.
class ClusterProcesses {
 public:
  struct Place {
    std::size_t index = 0;
    std::filesystem::path heap;
    /// For `--raft`.
    std::string address;
    /// For `--peers`: the founders, and this member if it came later.
    std::string peers;
  };

  /// A member's whole command line. It is asked for at each start. A wrapper such as `env` must `exec`.
  using CommandLine = std::function<std::vector<std::string>(const Place&)>;

  /// The path of `perdure`.
  static std::string program();
  /// `perdure cluster member`, followed by `flags`.
  static CommandLine member_command(const std::string& service = "map",
                                    const std::vector<std::string>& flags = {"--options",
                                                                             "election_timeout=200ms"});

  /// Starts nothing. The heaps go into a new directory in `parent`.
  explicit ClusterProcesses(std::size_t founders, CommandLine command = member_command(),
                            const std::filesystem::path& parent = std::filesystem::temp_directory_path());
  /// With the founders' addresses given: those of proxies, say.
  explicit ClusterProcesses(const std::vector<std::string>& addresses, CommandLine command = member_command(),
                            const std::filesystem::path& parent = std::filesystem::temp_directory_path());
  ClusterProcesses(const ClusterProcesses&) = delete;
  ClusterProcesses& operator=(const ClusterProcesses&) = delete;
  ~ClusterProcesses();

  [[nodiscard]] std::size_t size() const { return members_.size(); }
  /// A change counts from the member's next start.
  [[nodiscard]] Place& place(std::size_t index) { return members_.at(index).place; }
  [[nodiscard]] const Place& place(std::size_t index) const { return members_.at(index).place; }
  /// Makes a place at a new address, and returns its index. It neither starts it nor tells the cluster.
  std::size_t add_place();

  /// The addresses of all places, as `A,B,C`.
  [[nodiscard]] std::string peers() const;
  /// The same addresses, and the secret.
  [[nodiscard]] replica::ClientOptions client_options() const;
  /// What the command line gives the members, for this object's own questions.
  void use_secret(const std::string& secret) { secret_ = secret; }

  /// Does not wait for it to listen.
  void start(std::size_t index);
  /// Starts those that are not running.
  void start_all();
  /// Sends the signal, and waits for the exit.
  ProcessResult stop(std::size_t index, int signal_number = SIGTERM);
  ProcessResult kill(std::size_t index) { return stop(index, SIGKILL); }
  /// For a member that should stop by itself.
  ProcessResult wait_for_exit(std::size_t index);
  /// Returns once it stands still.
  void pause(std::size_t index);
  void resume(std::size_t index);
  /// Kills it if it runs, and removes its directory.
  void wipe(std::size_t index);

  /// Also true while it is paused.
  [[nodiscard]] bool is_running(std::size_t index) const;
  /// Throws unless it was started, and not stopped since.
  [[nodiscard]] Process& process(std::size_t index);

  /// The standard error of all its runs.
  [[nodiscard]] std::string log(std::size_t index) const;
  [[nodiscard]] std::string logs() const;
  /// The first line of its present run that holds `text`.
  std::string wait_for_log(std::size_t index, std::string_view text);

  /// Asks the cluster until its answer `holds`. `what` completes "waited for".
  replica::ClusterStatus wait_until(std::string_view what,
                                    const std::function<bool(const replica::ClusterStatus&)>& holds) const;
  /// The index of a member that answers as the leader.
  std::size_t wait_for_leader() const;
  /// The same, once each running member that is not paused votes and follows that leader.
  std::size_t wait_for_all() const;

 private:
  class Run;
  struct Member {
    Place place;
    std::unique_ptr<Run> run;
    bool is_paused = false;
    std::string earlier_logs;
  };

  void add_place(const std::string& address, const std::string& peers);
  void poll(std::string_view what, const std::function<bool()>& holds) const;
  [[nodiscard]] bool is_awake(std::size_t index) const;
  [[nodiscard]] std::size_t index_of_leader(const replica::ClusterStatus& status) const;

  TempDir directory_;
  CommandLine command_;
  std::string founders_;
  std::string secret_;
  std::deque<Member> members_;
};

}  // namespace perdure::testing
