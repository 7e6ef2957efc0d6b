#include "cluster/trial.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <iostream>
#include <stdexcept>

#include "base/format.hpp"
#include "replica/client/inquiry.hpp"
#include "support/addresses.hpp"
#include "support/eventually.hpp"
#include "support/long_run.hpp"

namespace perdure::testing {
namespace {

using namespace std::chrono_literals;

constexpr int killed_status = 128 + SIGKILL;
constexpr int terminated_status = 128 + SIGTERM;

std::uint64_t number_from_environment(const char* name, std::uint64_t otherwise) {
  const char* const text = std::getenv(name);
  return text == nullptr ? otherwise : std::stoull(text);
}

std::string listed(const std::vector<std::size_t>& members) {
  std::string text;
  for (const std::size_t member : members) add_to_list(text, std::to_string(member), ",");
  return text;
}

std::string_view name_of(Link link) {
  constexpr std::array names = {"open", "silent", "reset"};
  return names.at(static_cast<std::size_t>(link));
}

[[noreturn]] void fail_by_exit(std::size_t member, const ProcessResult& result) {
  const std::string_view end =
      std::string_view(result.err).substr(std::max<std::size_t>(result.err.size(), 1000) - 1000);
  throw std::runtime_error(
      format_text("member {} exited with status {}. Its log ends:\n{}", member, result.status, end));
}

}  // namespace

void Trial::run(const TrialSetup& setup, const std::function<void(Trial&)>& scenario) {
  const std::uint64_t first = number_from_environment("PERDURE_TEST_SEED", 1);
  const std::uint64_t count =
      number_from_environment("PERDURE_TEST_SEEDS", is_long_run() ? setup.long_run_seeds : 1);
  for (std::uint64_t seed = first; seed < first + count; ++seed) {
    for (const std::filesystem::path& heap : setup.heaps) std::filesystem::remove_all(heap);
    Trial trial(setup, seed);
    try {
      trial.settle();
      scenario(trial);
    } catch (const std::exception& error) {
      ADD_FAILURE() << error.what();
    }
    std::cout << "seed " << seed << ": " << trial.summary() << "\n" << std::flush;
    if (!::testing::Test::HasFailure()) continue;
    const ::testing::TestInfo& test = *::testing::UnitTest::GetInstance()->current_test_info();
    const std::string directory =
        format_text("{}/{}.{}-{}", PERDURE_FAILED_TRIALS, test.test_suite_name(), test.name(), seed);
    trial.keep_evidence(directory);
    FAIL() << "PERDURE_TEST_SEED=" << seed << " makes the same choices again. The evidence is in "
           << directory;
  }
}

Trial::Trial(const TrialSetup& setup, std::uint64_t seed)
    : setup_(setup),
      seed_(seed),
      addresses_(free_addresses(setup.founders + setup.spares)),
      dice_(seed),
      proxy_(addresses_),
      processes_(addresses_, [this](const ClusterProcesses::Place& place) { return command_line(place); }) {
  for (std::size_t member = 0; member < setup.founders; ++member) members.insert(member);
  for (std::size_t member = 0; member < setup.heaps.size(); ++member) {
    processes_.place(member).heap = setup.heaps[member];
  }
}

std::vector<std::string> Trial::command_line(const ClusterProcesses::Place& place) const {
  ClusterProcesses::Place own = place;
  own.peers = place.address;
  for (const std::size_t other : members_but(place.index)) own.peers += "," + address(other);
  const auto own_log = own_log_bytes.find(place.index);
  const std::uint64_t log_bytes = own_log == own_log_bytes.end() ? setup_.log_bytes : own_log->second;
  const std::string options =
      format_text("election_timeout={}ms,log_size={},listen={}", setup_.election_timeout.count(), log_bytes,
                  proxy_.hidden_address(place.index));
  std::vector<std::string> words = ClusterProcesses::member_command("map", {"--options", options})(own);
  words.insert(words.begin(), environment.begin(), environment.end());
  words.insert(words.begin(), "env");
  return words;
}

replica::ClientOptions Trial::client_options() const {
  replica::ClientOptions options;
  for (const std::size_t member : members) options.members.push_back(address(member));
  options.timeout = 1min;
  return options;
}

std::vector<std::size_t> Trial::members_but(std::size_t member) const {
  std::vector<std::size_t> others(members.begin(), members.end());
  std::erase(others, member);
  return others;
}

void Trial::note(const std::string& event) { journal_ += format_text("{} {}\n", history_.now_ns(), event); }

void Trial::note_fault(const std::string& event) {
  note(event);
  ++faults_;
}

void Trial::start(std::size_t member) {
  if (!running_.insert(member).second) return;
  note(format_text("start {}", member));
  copies_since_start_.erase(member);
  processes_.start(member);
}

void Trial::kill(std::size_t member) {
  if (running_.erase(member) == 0) return;
  note_fault(format_text("kill {}", member));
  paused_.erase(member);
  const ProcessResult result = processes_.kill(member);
  if (result.status != killed_status) fail_by_exit(member, result);
}

void Trial::kill_all(const std::function<void()>& meanwhile) {
  for (const std::size_t member : running_) processes_.process(member).send_signal(SIGKILL);
  meanwhile();
  while (!running_.empty()) kill(*running_.begin());
}

void Trial::terminate(std::size_t member) {
  if (running_.erase(member) == 0) return;
  note(format_text("terminate {}", member));
  paused_.erase(member);
  const ProcessResult result = processes_.stop(member);
  const bool had_not_begun = result.status == terminated_status && result.err.empty();
  if (result.status != 0 && !had_not_begun) fail_by_exit(member, result);
}

void Trial::pause(std::size_t member) {
  if (!is_awake(member)) return;
  note_fault(format_text("pause {}", member));
  paused_.insert(member);
  processes_.pause(member);
}

void Trial::resume(std::size_t member) {
  if (paused_.erase(member) == 0) return;
  note(format_text("resume {}", member));
  processes_.resume(member);
}

void Trial::wipe(std::size_t member) {
  kill(member);
  note_fault(format_text("wipe {}", member));
  processes_.wipe(member);
}

bool Trial::is_awake(std::size_t member) const {
  return running_.contains(member) && !paused_.contains(member);
}

void Trial::set_links(const std::vector<std::size_t>& callers, const std::vector<std::size_t>& callees,
                      Link link) {
  note(format_text("links from {} to {}: {}", listed(callers), listed(callees), name_of(link)));
  faults_ += link == Link::open ? 0 : 1;
  for (const std::size_t caller : callers) {
    for (const std::size_t callee : callees) proxy_.set(caller, callee, link);
  }
}

void Trial::isolate(const std::vector<std::size_t>& group, Link link) {
  note_fault(format_text("isolate {}: {}", listed(group), name_of(link)));
  for (std::size_t outsider = 0; outsider < addresses_.size(); ++outsider) {
    if (std::ranges::count(group, outsider) != 0) continue;
    for (const std::size_t insider : group) {
      proxy_.set(insider, outsider, link);
      proxy_.set(outsider, insider, link);
    }
  }
}

void Trial::start_traffic() {
  // Only a busy cluster has several entries on their way when a fault comes.
  const bool is_busy = seed_ % 3 == 0;
  traffic_.emplace(history_, processes_.client_options(), dice_, is_busy ? 2ms : 30ms);
}

void Trial::stop_traffic() {
  if (traffic_) traffic_->stop();
  traffic_.reset();
}

std::optional<replica::Answer> Trial::ask(std::size_t member) {
  if (!is_awake(member)) return std::nullopt;
  replica::Answer answer;
  try {
    answer = replica::ask_status({}, proxy_.hidden_address(member), 1s);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::io) throw;
    return std::nullopt;
  }
  const replica::MemberStatus& status = answer.status;
  if (status.diverged_at != 0) {
    throw std::runtime_error(
        format_text("member {} differs from the leader at {}", member, status.diverged_at));
  }
  if (status.role == replica::Role::leader) {
    const auto [known, is_new] = leader_of_term_.emplace(status.term, status.id);
    if (is_new) note(format_text("{} leads in term {}", member, status.term));
    if (known->second != status.id)
      throw std::runtime_error(format_text("term {} has two leaders", status.term));
  }
  copies_ += status.copies - std::exchange(copies_since_start_[member], status.copies);
  return answer;
}

std::optional<std::size_t> Trial::leader() {
  std::optional<std::size_t> latest;
  std::uint64_t latest_term = 0;
  for (const std::size_t member : running_) {
    const std::optional<replica::Answer> answer = ask(member);
    if (!answer || answer->status.role != replica::Role::leader || answer->status.term < latest_term)
      continue;
    latest = member;
    latest_term = answer->status.term;
  }
  return latest;
}

void Trial::check_health() {
  if (traffic_) traffic_->check();
  for (const std::size_t member : running_) {
    if (!processes_.is_running(member)) fail_by_exit(member, processes_.wait_for_exit(member));
  }
}

void Trial::wait_for(const std::string& what, const std::function<bool()>& holds) {
  const auto holds_in_health = [&] {
    check_health();
    return holds();
  };
  if (!eventually(holds_in_health, long_pause)) throw std::runtime_error("waited in vain for " + what);
}

std::size_t Trial::wait_for_leader() {
  std::optional<std::size_t> found;
  wait_for("a leader", [&] { return (found = leader()).has_value(); });
  return *found;
}

void Trial::try_transfer(std::size_t member) {
  note(format_text("transfer to {}", member));
  replica::ClientOptions options = client_options();
  options.timeout = 3 * setup_.election_timeout;
  try {
    std::ignore = replica::Cluster(options).transfer(address(member));
  } catch (const Error& error) {
    // The member may be down, cut off, or not yet added.
    const std::array excuses = {ErrorCode::unavailable, ErrorCode::misuse, ErrorCode::not_found};
    if (std::ranges::count(excuses, error.code()) == 0) throw;
    note(error.what());
  }
}

void Trial::make_leader(std::size_t member) {
  wait_for("a transfer", [&] {
    try_transfer(member);
    return leader() == member;
  });
}

void Trial::wait_for_updates(std::uint64_t count) {
  const std::uint64_t goal = history_.answered_updates + count;
  wait_for("updates to be acknowledged", [&] { return history_.answered_updates >= goal; });
}

void Trial::heal() {
  note("heal");
  proxy_.heal();
  for (const std::size_t member : members) {
    resume(member);
    start(member);
  }
}

bool Trial::is_whole(const replica::ClusterStatus& status) const {
  return status.members.size() == members.size() && std::ranges::all_of(members, [&](std::size_t member) {
           return std::ranges::any_of(status.members, [&](const replica::ClusterStatus::Row& row) {
             return row.seat.address == address(member) && row.seat.is_voter && row.problem.empty();
           });
         });
}

std::size_t Trial::settle() {
  heal();
  replica::ClientOptions options = client_options();
  options.timeout = 5s;
  const replica::Cluster cluster(options);
  wait_for("all members to vote, and to compare their contents", [&] {
    try {
      return is_whole(cluster.status()) && is_whole(cluster.compare());
    } catch (const Error& error) {
      if (error.code() != ErrorCode::unavailable) throw;
      return false;
    }
  });
  // A member that has found a difference says so from then on.
  for (const std::size_t member : members)
    wait_for("a member's status", [&] { return ask(member).has_value(); });
  note("settled");
  return wait_for_leader();
}

ProcessResult Trial::judge() {
  heal();
  stop_traffic();
  settle();
  std::vector<MapRequest> reads;
  for (const std::string& key : history_.keys()) reads.push_back({MapRequest::Verb::get, key});
  const auto results = RecordingClient(history_, client_options()).run_all(reads);
  if (std::ranges::count(results, std::optional<std::string>()) != 0)
    throw std::runtime_error("the last reads got no answer");
  return check_history(history_.text());
}

void Trial::finish() {
  const ProcessResult verdict = judge();
  if (verdict.status != 0) throw std::runtime_error(verdict.out + verdict.err);
  for (const std::size_t member : members) terminate(member);
}

std::string Trial::summary() const {
  return format_text("{} requests answered, {} updates unanswered, {} faults, {} elections, {} copies",
                     history_.answered.load(), history_.unanswered_updates.load(), faults_, elections(),
                     copies_);
}

void Trial::keep_evidence(const std::filesystem::path& directory) {
  std::filesystem::remove_all(directory);
  std::filesystem::create_directories(directory);
  for (const std::size_t member : running_) {
    try {
      const replica::Answer answer = replica::ask_status({}, proxy_.hidden_address(member), 1s);
      const replica::MemberStatus& status = answer.status;
      std::string seats;
      for (const replica::Seat& seat : answer.seats) {
        seats += format_text(" {:016x}{}", seat.id, seat.is_voter ? "" : "(no vote)");
      }
      note(format_text("{} is {:016x}: role {}, term {}, leader {:016x}, applied {}, snapshot {}, seats{}",
                       member, status.id, static_cast<int>(status.role), status.term, status.leader,
                       status.applied, status.snapshot, seats));
    } catch (const Error& error) {
      note(format_text("{} gives no status: {}", member, error.what()));
    }
  }
  std::ofstream(directory / "journal") << journal_;
  std::ofstream(directory / "history") << history_.text();
  std::ofstream(directory / "logs") << processes_.logs();
  for (std::size_t member = 0; member < addresses_.size(); ++member) {
    if (processes_.is_running(member)) processes_.kill(member);
    run_process({"cp", "-r", processes_.place(member).heap, directory / format_text("{}.heap", member)});
  }
}

}  // namespace perdure::testing
