#pragma once

// What operators and other members ask of a member. Each question can be asked again without harm, and a
// change of membership takes one step each time.

#include <perdure/replica/status.hpp>

#include <cstdint>
#include <string>
#include <vector>

#include "base/uuid.hpp"
#include "replica/wire/frames.hpp"

namespace perdure::replica {

struct Question {
  /// All but `status` are for the leader.
  enum class Topic : std::uint8_t {
    status,
    join,        ///< A member without a cluster asks for the seat at its address.
    check_seat,  ///< A member without a heap asks whether it still has its seat.
    promote,     ///< A member with a heap asks for a vote, or whether it still has one.
    add,         ///< Keep a seat for this address.
    remove,
    transfer,  ///< Make this member the leader.
    compare,
  };

  Topic topic = Topic::status;
  MemberId id = 0;
  std::string address{};
  /// The highest that the asker knows. A leader of an earlier term does not know the present members.
  std::uint64_t term = 0;
};

struct Answer {
  enum class Verdict : std::uint8_t { done, again, no_seat };

  Verdict verdict = Verdict::done;
  MemberStatus status{};
  Uuid cluster{};
  std::vector<Seat> seats{};
  /// The cluster's first members, if this is one of them. Before there is a cluster, its peers' addresses.
  std::vector<Seat> founders{};
  /// For `compare`: the position at which the members do so.
  std::uint64_t position = 0;
};

/// A member's reply to what only the leader can do.
struct Redirect {
  /// Empty if it knows none.
  std::string leader;
  std::vector<Seat> seats;
};

Encoder encode(const Question& question);
Encoder encode(const Answer& answer);
Encoder encode(const Redirect& redirect);
void encode(const std::vector<Seat>& seats, Encoder& out);

// These throw `Error` for a malformed payload.
Question decode_question(Decoder in);
Answer decode_answer(Decoder in);
Redirect decode_redirect(Decoder in);
std::vector<Seat> decode_seats(Decoder& in);

}  // namespace perdure::replica
