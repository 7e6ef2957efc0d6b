#include "server/outbox.hpp"

#include <algorithm>
#include <utility>

namespace perdure::server {

void Outbox::hold(std::size_t start, Ticket ticket, Refusal refusal) {
  const auto is_silent = [](const Hold& hold) {
    return hold.refusal.form == Refusal::Form::silent && hold.start == hold.end;
  };
  const Hold added = {start, bytes_.size(), ticket, refusal};
  if (is_silent(added) && !holds_.empty() && is_silent(holds_.back()) && holds_.back().start == start) {
    holds_.back().ticket = std::max(holds_.back().ticket, ticket);
  } else {
    holds_.push_back(added);
  }
}

void Outbox::release_up_to(Ticket durable) {
  holds_.erase(holds_.begin(),
               std::ranges::find_if(holds_, [&](const Hold& hold) { return hold.ticket > durable; }));
}

bool Outbox::refuse_held(Ticket durable, std::string_view reason) {
  std::string mended;
  std::size_t copied = std::exchange(sent_, 0);
  bool can_go_on = true;
  for (const Hold& hold : std::exchange(holds_, {})) {
    if (hold.ticket <= durable) continue;
    mended.append(bytes_, copied, hold.start - copied);
    write_refusal(hold.refusal, reason, mended);
    copied = hold.end;
    can_go_on = hold.refusal.form != Refusal::Form::breaking;
    if (!can_go_on) break;
  }
  if (can_go_on) mended.append(bytes_, copied);
  bytes_ = std::move(mended);
  return can_go_on;
}

void Outbox::drop_sent(std::size_t size_bytes) {
  sent_ += size_bytes;
  // Moving the rest only once it is the smaller part keeps a slow reader's cost linear.
  if (sent_ == 0 || sent_ < bytes_.size() - sent_) return;
  bytes_.erase(0, sent_);
  for (Hold& hold : holds_) {
    hold.start -= sent_;
    hold.end -= sent_;
  }
  sent_ = 0;
}

}  // namespace perdure::server
