#include "replica/consensus/members.hpp"

#include "replica/wire/addresses.hpp"

namespace perdure::replica {

std::string engine_address(const Seat& seat) {
  return format_text("{}@{}", format_id(seat.id), seat.address);
}

Seat seat_of(raft_id id, const char* engine_address) {
  const std::string_view text = engine_address;
  return {id, std::string(text.substr(text.find('@') + 1))};
}

std::vector<Seat> seats_of(const raft_configuration& members) {
  std::vector<Seat> seats;
  for (const raft_server& member : std::span(members.servers, members.n)) {
    seats.push_back(seat_of(member.id, member.address));
    seats.back().is_voter = member.role == RAFT_VOTER;
  }
  return seats;
}

raft_configuration configuration_of(std::span<const Seat> seats) {
  raft_configuration members;
  raft_configuration_init(&members);
  for (const Seat& seat : seats) {
    const int role = seat.is_voter ? RAFT_VOTER : RAFT_SPARE;
    if (const int status = raft_configuration_add(&members, seat.id, engine_address(seat).c_str(), role);
        status != 0) {
      raft_configuration_close(&members);
      fail(ErrorCode::damaged, "a list of members cannot be used: {}", raft_strerror(status));
    }
  }
  return members;
}

}  // namespace perdure::replica
