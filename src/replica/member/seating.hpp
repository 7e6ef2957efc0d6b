#pragma once

#include <span>

#include "replica/consensus/consensus.hpp"
#include "replica/wire/questions.hpp"

namespace perdure::replica {

/// The leader's next step on a question about members. `seats` have the members' present addresses. Throws
/// `Error` if the question cannot be granted.
Answer::Verdict take_seating_step(Consensus& consensus, MemberId self, std::span<const Seat> seats,
                                  const Question& question);

}  // namespace perdure::replica
