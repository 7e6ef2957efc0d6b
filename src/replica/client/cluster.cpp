#include <perdure/replica/cluster.hpp>

#include <algorithm>
#include <future>
#include <map>
#include <thread>

#include "base/format.hpp"
#include "replica/client/inquiry.hpp"
#include "replica/options.hpp"
#include "replica/wire/addresses.hpp"

namespace perdure::replica {
namespace {

using Row = ClusterStatus::Row;

/// What the members at some addresses say.
class Survey {
 public:
  explicit Survey(const ClientOptions& options)
      : asker_{{}, options.secret}, patience_(std::min(options.timeout, std::chrono::milliseconds(1000))) {}

  /// All at once, since a silent member takes long.
  void ask(const std::vector<std::string>& addresses) {
    std::map<std::string, std::future<Answer>> asked;
    for (const std::string& address : addresses) {
      if (answers_.contains(address) || problems_.contains(address) || asked.contains(address)) continue;
      asked[address] = std::async(std::launch::async, ask_status, asker_, address, patience_);
    }
    for (auto& [address, answer] : asked) {
      try {
        answers_.emplace(address, answer.get());
      } catch (const Error& error) {
        problems_.emplace(address, error);
      }
    }
  }

  /// The answer that knows best who the members are. Throws if there is none.
  [[nodiscard]] const Answer& best() const {
    if (answers_.empty()) fail_unanswered();
    const auto rank = [&](const auto& entry) {
      const Answer& answer = entry.second;
      const auto is_fellow = [&](const auto& other) { return other.second.cluster == answer.cluster; };
      return std::tuple(!answer.seats.empty(), std::ranges::count_if(answers_, is_fellow), answer.status.term,
                        answer.status.role == Role::leader, answer.status.applied);
    };
    return std::ranges::max_element(answers_, {}, rank)->second;
  }

  [[nodiscard]] Row row_of(const Seat& seat) const {
    Row row = {seat, {}, {}};
    if (const auto problem = problems_.find(seat.address); problem != problems_.end()) {
      row.problem = problem->second.what();
    } else if (const auto answer = answers_.find(seat.address); answer == answers_.end()) {
      row.problem = "it has just been added";
    } else if (seat.id != 0 && answer->second.status.id != seat.id) {
      const bool is_foreign = answer->second.cluster != Uuid{} && answer->second.cluster != best().cluster;
      row.problem =
          format_text("{} answers there, as {}", is_foreign ? "another cluster's member" : "a new member",
                      format_id(answer->second.status.id));
    } else {
      row.status = answer->second.status;
      row.seat.id = row.status.id;
    }
    return row;
  }

 private:
  [[noreturn]] void fail_unanswered() const {
    std::string text;
    for (const auto& [address, problem] : problems_) {
      if (problem.code() == ErrorCode::denied) throw Error(problem);
      add_to_list(text, problem.what(), "; ");
    }
    fail(ErrorCode::unavailable, "no member answers: {}", text);
  }

  Asker asker_;
  std::chrono::milliseconds patience_;
  std::map<std::string, Answer> answers_;
  std::map<std::string, Error> problems_;
};

/// One job of an operator's, with its deadline.
class Errand {
 public:
  explicit Errand(const ClientOptions& options) : options_(options) {}

  /// The leader's answer.
  [[nodiscard]] Answer ask(const Question& question) const {
    return ask_leader({{}, options_.secret}, options_.members, question, deadline_);
  }
  /// With a leader.
  [[nodiscard]] ClusterStatus status() const {
    while (true) {
      try {
        ClusterStatus found = Cluster(options_).status();
        if (found.leader != 0) return found;
      } catch (const Error& error) {
        if (error.code() != ErrorCode::unavailable || !rest()) throw;
        continue;
      }
      if (!rest())
        fail(ErrorCode::unavailable, "the cluster has no leader. A majority of its voters must be up");
    }
  }
  /// False if the time is up.
  [[nodiscard]] bool rest() const {
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    return Clock::now() < deadline_;
  }

 private:
  const ClientOptions& options_;
  Clock::time_point deadline_ = Clock::now() + options_.timeout;
};

const Row& row_named(const ClusterStatus& status, std::string_view name) {
  const bool is_id = name.size() == 16 && name.find(':') == std::string_view::npos;
  const std::string wanted = is_id ? std::string(name) : checked_address(name);
  for (const Row& row : status.members) {
    if (wanted == (is_id ? format_id(row.seat.id) : row.seat.address)) return row;
  }
  fail(ErrorCode::not_found, "the cluster has no member {}", printable(wanted));
}

bool is_live_voter(const Row& row) { return row.seat.is_voter && row.problem.empty(); }

/// The live voter, other than the leader, that has applied most.
const Row& best_successor(const ClusterStatus& status) {
  const Row* best = nullptr;
  for (const Row& row : status.members) {
    if (!is_live_voter(row) || row.seat.id == status.leader) continue;
    if (best == nullptr || row.status.applied > best->status.applied) best = &row;
  }
  if (best == nullptr) fail(ErrorCode::misuse, "no other voter answers, so none can take over");
  return *best;
}

}  // namespace

Cluster::Cluster(ClientOptions options) : options_(checked(std::move(options))) {}

ClusterStatus Cluster::status() const {
  Survey survey(options_);
  survey.ask(options_.members);
  // The second round may come upon the leader, which knows members that the others do not.
  for (int round = 0; round < 2; ++round) {
    std::vector<std::string> addresses;
    for (const Seat& seat : survey.best().seats) addresses.push_back(seat.address);
    survey.ask(addresses);
  }
  const Answer& best = survey.best();
  ClusterStatus status = {best.status.cluster, best.status.service, 0, {}};
  if (best.status.role == Role::leader) status.leader = best.status.id;
  for (const Seat& seat : best.seats) status.members.push_back(survey.row_of(seat));
  if (best.seats.empty()) {
    for (const std::string& address : options_.members) status.members.push_back(survey.row_of({0, address}));
  }
  std::ranges::sort(status.members, {},
                    [](const Row& row) { return std::tie(row.seat.address, row.seat.id); });
  return status;
}

void Cluster::add(std::string_view address) const {
  const Errand errand(options_);
  const std::string wanted = checked_address(address);
  for (const Row& row : errand.status().members) {
    if (row.seat.address != wanted) continue;
    fail(ErrorCode::already_exists, "{} is the address of member {} already", wanted, format_id(row.seat.id));
  }
  static_cast<void>(errand.ask({Question::Topic::add, 0, wanted}));
}

void Cluster::remove(std::string_view member) const {
  const Errand errand(options_);
  const ClusterStatus status = errand.status();
  const Seat& leaving = row_named(status, member).seat;
  std::size_t voters = 0;
  std::size_t live_voters = 0;
  for (const Row& row : status.members) {
    if (row.seat.id == leaving.id) continue;
    voters += row.seat.is_voter ? 1 : 0;
    live_voters += is_live_voter(row) ? 1 : 0;
  }
  if (2 * live_voters <= voters) {
    fail(ErrorCode::misuse, "without {}, {} of {} voters would answer, which is no majority", leaving.address,
         live_voters, voters);
  }
  static_cast<void>(errand.ask({Question::Topic::remove, leaving.id}));
}

Seat Cluster::transfer(std::string_view member) const {
  const Errand errand(options_);
  const ClusterStatus status = errand.status();
  const Row& heir = member.empty() ? best_successor(status) : row_named(status, member);
  if (!is_live_voter(heir)) {
    fail(ErrorCode::misuse, "{} cannot lead: {}", heir.seat.address,
         heir.problem.empty() ? "it has no vote yet" : heir.problem);
  }
  static_cast<void>(errand.ask({Question::Topic::transfer, heir.seat.id}));
  return heir.seat;
}

ClusterStatus Cluster::compare() const {
  const Errand errand(options_);
  std::uint64_t position = errand.ask({Question::Topic::compare}).position;
  while (true) {
    ClusterStatus found = status();
    bool is_complete = true;
    bool was_missed = false;
    for (Row& row : found.members) {
      if (!row.problem.empty() || row.status.compared_at >= position) continue;
      is_complete = false;
      // A copy of the heap has taken it past that position.
      was_missed = was_missed || row.status.applied >= position;
      row.problem = "it has not come to the comparison";
    }
    if (is_complete || !errand.rest()) return found;
    if (was_missed) position = errand.ask({Question::Topic::compare}).position;
  }
}

}  // namespace perdure::replica
