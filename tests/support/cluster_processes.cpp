#include "support/cluster_processes.hpp"

#include <gtest/gtest.h>
#include <sys/wait.h>
#include <perdure/replica/cluster.hpp>

#include <algorithm>
#include <chrono>
#include <future>
#include <iostream>
#include <stdexcept>
#include <thread>
#include <utility>

#include "base/format.hpp"
#include "support/addresses.hpp"
#include "support/eventually.hpp"

namespace perdure::testing {

using replica::ClusterStatus;

/// The kernel kills the process when the thread that started it ends, so that thread is one of our own.
class ClusterProcesses::Run {
 public:
  explicit Run(std::vector<std::string> words) {
    words.insert(words.begin(), {"setpriv", "--pdeathsig", "KILL"});
    std::packaged_task<std::unique_ptr<Process>()> spawn([&] { return std::make_unique<Process>(words); });
    std::future<std::unique_ptr<Process>> spawned = spawn.get_future();
    std::promise<void> release;
    parent_ = std::jthread([spawn = std::move(spawn), released = release.get_future()]() mutable {
      spawn();
      released.wait();
    });
    release_ = std::move(release);
    process_ = spawned.get();
  }

  [[nodiscard]] Process& process() const { return *process_; }

 private:
  std::jthread parent_;
  /// Its destruction ends the thread's wait.
  std::promise<void> release_;
  std::unique_ptr<Process> process_;
};

std::string ClusterProcesses::program() { return PERDURE_PROGRAM; }

ClusterProcesses::CommandLine ClusterProcesses::member_command(const std::string& service,
                                                               const std::vector<std::string>& flags) {
  return [=](const Place& place) {
    std::vector<std::string> words = {program(), "cluster", "member",      place.heap, "--service",
                                      service,   "--raft",  place.address, "--peers",  place.peers};
    words.insert(words.end(), flags.begin(), flags.end());
    return words;
  };
}

ClusterProcesses::ClusterProcesses(std::size_t founders, CommandLine command,
                                   const std::filesystem::path& parent)
    : ClusterProcesses(free_addresses(founders), std::move(command), parent) {}

ClusterProcesses::ClusterProcesses(const std::vector<std::string>& addresses, CommandLine command,
                                   const std::filesystem::path& parent)
    : directory_(parent), command_(std::move(command)), founders_(comma_separated(addresses)) {
  for (const std::string& address : addresses) add_place(address, founders_);
}

ClusterProcesses::~ClusterProcesses() {
  if (::testing::Test::HasFailure()) std::cerr << logs();
}

std::size_t ClusterProcesses::add_place() {
  const std::string address = free_addresses(1).front();
  add_place(address, founders_ + "," + address);
  return size() - 1;
}

void ClusterProcesses::add_place(const std::string& address, const std::string& peers) {
  const std::size_t index = size();
  members_.emplace_back().place = {index, directory_ / format_text("{}.heap", index), address, peers};
}

std::string ClusterProcesses::peers() const { return comma_separated(client_options().members); }

replica::ClientOptions ClusterProcesses::client_options() const {
  replica::ClientOptions options;
  for (const Member& member : members_) options.members.push_back(member.place.address);
  options.secret = secret_;
  options.timeout = std::chrono::seconds(30);
  return options;
}

void ClusterProcesses::start(std::size_t index) {
  if (is_running(index)) throw std::logic_error(format_text("member {} is running already", index));
  Member& member = members_.at(index);
  if (member.run) wait_for_exit(index);
  member.run = std::make_unique<Run>(command_(member.place));
}

void ClusterProcesses::start_all() {
  for (std::size_t index = 0; index < size(); ++index) {
    if (!is_running(index)) start(index);
  }
}

ProcessResult ClusterProcesses::stop(std::size_t index, int signal_number) {
  process(index).send_signal(signal_number);
  resume(index);
  return wait_for_exit(index);
}

ProcessResult ClusterProcesses::wait_for_exit(std::size_t index) {
  poll(format_text("member {} to exit", index), [&] { return process(index).has_exited(); });
  ProcessResult result = process(index).wait();
  Member& member = members_.at(index);
  member.earlier_logs += format_text("{}(exit status {})\n", result.err, result.status);
  member.run.reset();
  member.is_paused = false;
  return result;
}

void ClusterProcesses::pause(std::size_t index) {
  process(index).send_signal(SIGSTOP);
  siginfo_t change{};
  ::waitid(P_PID, static_cast<id_t>(process(index).id()), &change, WSTOPPED | WEXITED | WNOWAIT);
  members_.at(index).is_paused = true;
}

void ClusterProcesses::resume(std::size_t index) {
  if (std::exchange(members_.at(index).is_paused, false)) process(index).send_signal(SIGCONT);
}

void ClusterProcesses::wipe(std::size_t index) {
  if (members_.at(index).run) kill(index);
  std::filesystem::remove_all(place(index).heap);
}

bool ClusterProcesses::is_running(std::size_t index) const {
  const Member& member = members_.at(index);
  return member.run && !member.run->process().has_exited();
}

bool ClusterProcesses::is_awake(std::size_t index) const {
  return is_running(index) && !members_.at(index).is_paused;
}

Process& ClusterProcesses::process(std::size_t index) {
  const Member& member = members_.at(index);
  if (!member.run) throw std::logic_error(format_text("member {} has no process", index));
  return member.run->process();
}

std::string ClusterProcesses::log(std::size_t index) const {
  const Member& member = members_.at(index);
  return member.earlier_logs + (member.run ? member.run->process().err() : "");
}

std::string ClusterProcesses::logs() const {
  std::string text;
  for (std::size_t index = 0; index < size(); ++index) {
    text += format_text("-- member {} at {}{}:\n{}", index, place(index).address,
                        is_running(index) ? "" : ", not running", log(index));
  }
  return text;
}

std::string ClusterProcesses::wait_for_log(std::size_t index, std::string_view text) {
  return process(index).wait_for_log(text);
}

void ClusterProcesses::poll(std::string_view what, const std::function<bool()>& holds) const {
  if (!eventually(holds, long_pause))
    throw std::runtime_error(format_text("waited for {} in vain\n{}", what, logs()));
}

ClusterStatus ClusterProcesses::wait_until(std::string_view what,
                                           const std::function<bool(const ClusterStatus&)>& holds) const {
  replica::ClientOptions options = client_options();
  options.timeout = std::chrono::seconds(1);  // A paused member holds each answer up this long.
  const replica::Cluster cluster(options);
  ClusterStatus status;
  poll(what, [&] {
    try {
      status = cluster.status();
    } catch (const Error& error) {
      if (error.code() != ErrorCode::unavailable) throw;
      return false;
    }
    return holds(status);
  });
  return status;
}

std::size_t ClusterProcesses::index_of_leader(const ClusterStatus& status) const {
  const auto leader =
      std::ranges::find(status.members, status.leader, [](const auto& row) { return row.seat.id; });
  if (status.leader == 0 || leader == status.members.end()) return size();
  const auto member =
      std::ranges::find(members_, leader->seat.address, [](const Member& one) { return one.place.address; });
  return static_cast<std::size_t>(member - members_.begin());
}

std::size_t ClusterProcesses::wait_for_leader() const {
  return index_of_leader(
      wait_until("a leader", [&](const ClusterStatus& status) { return index_of_leader(status) < size(); }));
}

std::size_t ClusterProcesses::wait_for_all() const {
  return index_of_leader(wait_until("all members to follow one leader", [&](const ClusterStatus& status) {
    const auto is_in_step = [&](const Member& member) {
      return !is_awake(member.place.index) || std::ranges::any_of(status.members, [&](const auto& row) {
        return row.seat.address == member.place.address && row.seat.is_voter && row.problem.empty() &&
               row.seat.id == row.status.id && row.status.leader == status.leader;
      });
    };
    return index_of_leader(status) < size() && std::ranges::all_of(members_, is_in_step);
  }));
}

}  // namespace perdure::testing
