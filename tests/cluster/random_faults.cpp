#include "cluster/random_faults.hpp"

#include <algorithm>
#include <numeric>

namespace perdure::testing {
namespace {

enum class Fault {
  kill_one,
  kill_several,
  restart_gently,
  pause,
  isolate_one,
  isolate_minority,
  mute,
  deafen,
  cut_one_pair,
  cut_at_random,
  transfer,
};
constexpr std::size_t fault_kinds = static_cast<std::size_t>(Fault::transfer) + 1;

}  // namespace

bool RandomFaults::has_tried_all() const { return dealt_ >= fault_kinds; }

void RandomFaults::run_round() {
  do {
    cause_next();
    linger();
  } while (trial_.dice().one_in(3));
  trial_.heal();
  if (trial_.dice().one_in(2)) trial_.wait_for_updates(10 + trial_.dice().below(50));
}

void RandomFaults::linger() {
  // From too short for anyone to notice, to long enough for the others to trim their logs.
  const std::size_t most_tenths = trial_.dice().one_in(3) ? 100 : 30;
  const auto tenths = static_cast<int>(trial_.dice().below(most_tenths));
  const auto end = std::chrono::steady_clock::now() + trial_.setup().election_timeout * tenths / 10;
  trial_.wait_for("time to pass", [&] { return std::chrono::steady_clock::now() >= end; });
}

std::vector<std::size_t> RandomFaults::choose_victims() {
  std::vector<std::size_t> victims = trial_.dice().shuffled({trial_.members.begin(), trial_.members.end()});
  const auto leader = std::ranges::find(victims, trial_.leader());
  if (trial_.dice().one_in(2) && leader != victims.end()) std::iter_swap(victims.begin(), leader);
  return victims;
}

void RandomFaults::cause_next() {
  Dice& dice = trial_.dice();
  if (dealt_ % fault_kinds == 0) {
    deck_.resize(fault_kinds);
    std::iota(deck_.begin(), deck_.end(), 0);
    deck_ = dice.shuffled(deck_);
  }
  std::vector<std::size_t> victims = choose_victims();
  const std::size_t first = victims.front();
  const Link link = dice.one_in(2) ? Link::silent : Link::reset;
  switch (static_cast<Fault>(deck_[dealt_++ % fault_kinds])) {
    case Fault::kill_one:
      return trial_.kill(first);
    case Fault::kill_several:
      victims.resize(2 + dice.below(victims.size() - 1));
      for (const std::size_t member : victims) trial_.kill(member);
      return;
    case Fault::restart_gently:
      trial_.terminate(first);
      return trial_.start(first);
    case Fault::pause:
      return trial_.pause(first);
    case Fault::isolate_one:
      return trial_.isolate({first}, link);
    case Fault::isolate_minority:
      victims.resize(victims.size() / 2);
      return trial_.isolate(victims, link);
    case Fault::mute:
      return trial_.set_links({first}, trial_.members_but(first), link);
    case Fault::deafen:
      return trial_.set_links(trial_.members_but(first), {first}, link);
    case Fault::cut_one_pair:
      return trial_.set_links({first, victims[1]}, {first, victims[1]}, link);
    case Fault::cut_at_random:
      for (const std::size_t caller : victims) {
        if (dice.one_in(2))
          trial_.set_links({caller}, {dice.shuffled(trial_.members_but(caller)).front()}, link);
      }
      return;
    case Fault::transfer:
      return trial_.try_transfer(victims.back());
  }
}

}  // namespace perdure::testing
