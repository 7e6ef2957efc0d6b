#include "replica/client/search.hpp"

#include <perdure/replica/member.hpp>

#include <algorithm>
#include <utility>

#include "base/format.hpp"

namespace perdure::replica {

using std::chrono::milliseconds;

Search::Search(std::vector<std::string> addresses, Hello hello, std::string secret)
    : addresses_(std::move(addresses)), hello_(std::move(hello)), secret_(std::move(secret)) {}

std::optional<Call> Search::try_next(Clock::time_point deadline) {
  if (tries_ >= addresses_.size()) end_round();
  was_hinted_ = !hint_.empty();
  if (was_hinted_) {
    address_ = std::exchange(hint_, {});
  } else {
    address_ = addresses_[cursor_++ % addresses_.size()];
    ++tries_;
  }
  // If nobody answers in time, the network may just be slow.
  const milliseconds left = std::chrono::ceil<milliseconds>(deadline - Clock::now());
  const milliseconds allowed = std::min(patience_ * (1 << std::min(silent_rounds_, 3U)), left);
  try {
    Call call = dial(address_, hello_, secret_, std::max(allowed, milliseconds(20)));
    was_welcomed_ = true;
    patience_ = std::max(call.welcome.election_timeout, milliseconds(100));
    cluster_ = call.welcome.cluster;
    return call;
  } catch (const Error& error) {
    if (error.code() == ErrorCode::denied || error.code() == ErrorCode::unsupported) denial_ = error;
    note_failure(error.what());
    return std::nullopt;
  }
}

void Search::end_round() {
  tries_ = 0;
  const std::optional<Error> denial = std::exchange(denial_, std::nullopt);
  const bool was_welcomed = std::exchange(was_welcomed_, false);
  silent_rounds_ = was_welcomed ? 0 : silent_rounds_ + 1;
  if (denial && !was_welcomed) throw Error(*denial);
}

void Search::note_success() {
  hello_.cluster = cluster_;
  tries_ = 0;
  silent_rounds_ = 0;
  was_hinted_ = false;
  denial_.reset();
  problems_.clear();
}

void Search::note_redirect(const Redirect& redirect) {
  for (const Seat& seat : redirect.seats) {
    if (seat.address.empty() || std::ranges::count(addresses_, seat.address) != 0) continue;
    if (addresses_.size() == 4 * max_members) addresses_.erase(addresses_.begin());
    addresses_.push_back(seat.address);
  }
  // One hint is followed at a time, or two members could send the caller to and fro.
  if (!was_hinted_) hint_ = redirect.leader;
  note_failure(
      format_text("{} {}", address_, redirect.leader.empty() ? "knows no leader" : "is not the leader"));
}

void Search::note_failure(std::string problem) {
  std::erase_if(problems_, [&](const auto& old) { return old.first == address_; });
  problems_.emplace_back(address_, std::move(problem));
  if (hint_.empty() && tries_ >= addresses_.size()) {
    next_try_ = Clock::now() + std::min(patience_ / 16, milliseconds(100));
  }
}

std::string Search::problems() const {
  std::string text;
  for (const auto& [address, problem] : problems_) add_to_list(text, problem, "; ");
  return text.empty() ? format_text("{} has not replied", address_) : text;
}

}  // namespace perdure::replica
