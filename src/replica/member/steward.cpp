#include "replica/member/steward.hpp"

#include <algorithm>
#include <set>

#include "replica/wire/addresses.hpp"

namespace perdure::replica {
namespace {

using std::chrono::milliseconds;

milliseconds patience_of(const MemberOptions& options) {
  return std::max(options.election_timeout, milliseconds(200));
}

std::vector<std::string> addresses_of(const std::vector<Seat>& seats) {
  std::vector<std::string> addresses;
  addresses.reserve(seats.size());
  for (const Seat& seat : seats) addresses.push_back(seat.address);
  return addresses;
}

}  // namespace

Steward::Steward(Home& home, CatchUp& catch_up, std::function<void()> on_ready,
                 std::function<void(std::exception_ptr)> on_failure)
    : home_(home), catch_up_(catch_up), on_ready_(std::move(on_ready)), on_failure_(std::move(on_failure)) {}

void Steward::start() {
  thread_.start("perdure-steward", [this]() -> std::optional<Clock::duration> {
    try {
      return step();
    } catch (const std::exception&) {
      on_failure_(std::current_exception());
      return std::nullopt;
    }
  });
}

Clock::duration Steward::step() {
  const milliseconds timeout = home_.options().election_timeout;
  if (home_.identity().cluster == Uuid{}) seek_cluster();
  const Identity identity = home_.identity();
  if (identity.has_log) {
    seek_vote();
    return timeout;
  }
  if (identity.cluster != Uuid{}) {
    if (!home_.has_state()) seek_state();
    if (home_.has_state()) on_ready_();
  }
  return std::min(timeout / 4, milliseconds(100));
}

void Steward::seek_cluster() {
  const MemberOptions& options = home_.options();
  std::vector<Answer> peers;
  std::vector<std::string> problems;
  for (const std::string& peer : options.peers) {
    try {
      peers.push_back(ask_status(home_.asker(Purpose::client), peer, patience_of(options)));
    } catch (const Error& error) {
      // Not every network lets a host reach its own public address.
      if (peer == options.address) peers.push_back(home_.status());
      if (peer != options.address) problems.emplace_back(error.what());
      continue;
    }
    if (peer == options.address && peers.back().status.id != home_.self().id) {
      return home_.complain(format_text("waiting: another member answers at this one's address, {}", peer));
    }
  }
  std::set<std::string> clusters;
  for (const Answer& peer : peers) {
    if (peer.cluster == Uuid{} || !clusters.insert(peer.status.cluster).second) continue;
    join(peer);
    if (home_.identity().cluster != Uuid{}) return;
  }
  if (!clusters.empty()) return;
  // With fewer than all, wiped members could found an empty cluster beside the one that has the data.
  for (const std::string& problem : problems) home_.complain(format_text("waiting for a peer: {}", problem));
  if (problems.empty()) found(peers);
}

void Steward::found(const std::vector<Answer>& peers) {
  std::vector<Seat> founders;
  for (const Answer& peer : peers) {
    if (!std::ranges::is_permutation(addresses_of(peer.founders), home_.options().peers)) {
      return home_.complain(format_text("waiting: {} was given another list of peers", peer.status.address));
    }
    if (find_seat(founders, peer.status.id) != nullptr) {
      return home_.complain(format_text("waiting: the list of peers names {} twice", peer.status.address));
    }
    founders.push_back({peer.status.id, peer.status.address, true});
  }
  if (find_seat(founders, home_.self().id) == nullptr) {
    return home_.complain("waiting: the peers have no cluster yet, and their list does not name this member");
  }
  // One founds it, and the others learn of it from that one.
  if (std::ranges::min(founders, {}, &Seat::id).id != home_.self().id) return;
  const Uuid cluster = Uuid::generate();
  home_.note_cluster(cluster, founders);
  home_.log("founded cluster {}, as member {}", cluster.to_string(), format_id(home_.self().id));
}

void Steward::join(const Answer& member) {
  const bool is_founder = find_seat(member.founders, home_.self().id) != nullptr;
  if (!is_founder) {
    const std::optional<Answer> answer = ask(Question::Topic::join, member.cluster, {member.status.address});
    if (!answer) return;
    if (answer->verdict == Answer::Verdict::no_seat) {
      return home_.complain(
          format_text("waiting: cluster {} has no seat for {}. Add it with 'perdure cluster add'",
                      member.status.cluster, home_.options().address));
    }
  }
  home_.note_cluster(member.cluster, is_founder ? member.founders : std::vector<Seat>());
  home_.log("joined cluster {}, as member {}", member.status.cluster, format_id(home_.self().id));
}

void Steward::seek_state() {
  const Identity identity = home_.identity();
  if (!identity.founders.empty()) return home_.machine().found(identity.cluster);
  if (catch_up_.is_running()) return;
  const std::optional<Answer> leader =
      ask(Question::Topic::check_seat, identity.cluster, home_.other_addresses());
  if (leader) catch_up_.start(leader->status.address);
}

void Steward::seek_vote() {
  const Home::View view = home_.view();
  const Seat* const seat = find_seat(view.seats, home_.self().id);
  if (view.is_leader || (seat != nullptr && seat->is_voter && view.leader != 0)) return;
  // Nobody tells a member that it has been removed, or that its peers have moved, unless it asks.
  known_term_ = std::max(known_term_, view.term);
  ask(Question::Topic::promote, home_.identity().cluster, home_.other_addresses());
}

std::optional<Answer> Steward::ask(Question::Topic topic, const Uuid& cluster,
                                   std::vector<std::string> addresses) {
  if (addresses.empty()) return std::nullopt;
  Asker asker = home_.asker(Purpose::client);
  asker.hello.cluster = cluster;
  Answer answer;
  try {
    answer = ask_leader(asker, std::move(addresses),
                        {topic, home_.self().id, home_.options().address, known_term_},
                        Clock::now() + patience_of(home_.options()));
  } catch (const Error& error) {
    if (error.code() != ErrorCode::unavailable) home_.complain(error.what());
    return std::nullopt;
  }
  known_term_ = std::max(known_term_, answer.status.term);
  if (answer.verdict == Answer::Verdict::no_seat && topic != Question::Topic::join) {
    fail(ErrorCode::denied,
         "member {} has been removed from its cluster. To come back it needs a new directory",
         format_id(home_.self().id));
  }
  return answer;
}

}  // namespace perdure::replica
