#include "replica/member/seating.hpp"

#include <perdure/replica/member.hpp>

#include <algorithm>

#include "replica/wire/addresses.hpp"

namespace perdure::replica {
namespace {

using Verdict = Answer::Verdict;

/// A member other than the asker that has the question's address.
const Seat* holder_of_address(std::span<const Seat> seats, const Question& question) {
  const auto found = std::ranges::find_if(
      seats, [&](const Seat& seat) { return seat.address == question.address && seat.id != question.id; });
  return found == seats.end() ? nullptr : &*found;
}

/// The newcomer gets a seat of its own before the old one goes, so that the address is never without one.
Verdict take_over_seat(Consensus& consensus, MemberId self, std::span<const Seat> seats,
                       const Question& question) {
  const bool is_seated = find_seat(seats, question.id) != nullptr;
  const Seat* const old = holder_of_address(seats, question);
  if (old == nullptr) return is_seated ? Verdict::done : Verdict::no_seat;
  if (old->id == self || question.id == 0)
    fail(ErrorCode::already_exists, "{} is the leader's address", old->address);
  if (is_seated || seats.size() >= 2 * max_members) {
    consensus.remove(old->id);
  } else {
    consensus.add({question.id, question.address});
  }
  return Verdict::again;
}

Verdict keep_seat(Consensus& consensus, std::span<const Seat> seats, const Question& question) {
  if (holder_of_address(seats, question) != nullptr) return Verdict::done;
  if (seats.size() >= max_members || question.address.empty()) {
    fail(ErrorCode::invalid_argument, "a cluster has at most {} members, each with an address", max_members);
  }
  // The member that comes to this address takes the seat over, as a wiped one does its own.
  consensus.add({std::max<MemberId>(random_word(), 1), question.address});
  return Verdict::again;
}

}  // namespace

Verdict take_seating_step(Consensus& consensus, MemberId self, std::span<const Seat> seats,
                          const Question& question) {
  using Topic = Question::Topic;
  const Seat* const seat = find_seat(seats, question.id);
  if (question.topic == Topic::check_seat && seat != nullptr) return Verdict::done;
  if (!consensus.is_settled() || question.term > consensus.term()) return Verdict::again;
  if (question.topic == Topic::join) return take_over_seat(consensus, self, seats, question);
  if (question.topic == Topic::add) return keep_seat(consensus, seats, question);
  if (question.topic == Topic::transfer) {
    if (question.id == self) return Verdict::done;
    if (seat == nullptr || !seat->is_voter)
      fail(ErrorCode::not_found, "{} is no voter", format_id(question.id));
    consensus.transfer(question.id);
  } else if (question.topic == Topic::remove) {
    if (seat == nullptr) return Verdict::done;
    if (question.id != self) {
      consensus.remove(question.id);
    } else if (std::ranges::count_if(seats, &Seat::is_voter) > 1) {
      consensus.transfer(0);
    } else {
      fail(ErrorCode::misuse, "the last voter cannot be removed");
    }
  } else {
    if (seat == nullptr) return Verdict::no_seat;
    if (seat->is_voter) return Verdict::done;
    consensus.promote(question.id);
  }
  return Verdict::again;
}

}  // namespace perdure::replica
