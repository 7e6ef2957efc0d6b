#include "replica/client/pipeline.hpp"

#include <poll.h>

#include <algorithm>
#include <array>

#include "replica/options.hpp"
#include "replica/wire/addresses.hpp"

namespace perdure::replica {

void check_request_size(std::string_view request) {
  if (request.size() <= max_request_bytes) return;
  fail(ErrorCode::invalid_argument, "a request has at most {} bytes, and this one has {}", max_request_bytes,
       request.size());
}

Pipeline::Pipeline(std::string_view service, const ClientOptions& options, Reads reads)
    : reads_(reads),
      timeout_(options.timeout),
      search_(options.members, {Purpose::client, checked_service_name(service)}, options.secret) {}

Pipeline::~Pipeline() {
  if (!link_ || session_ == 0) return;
  // If this is lost, the session expires.
  link_->queue(frame_of(Kind::close_session, bytes_of(session_)));
  link_->flush();
}

void Pipeline::push(bool is_update, std::string_view request) {
  const std::uint64_t answered_bytes =
      requests_.empty() ? bytes_.size() : requests_.front().offset - first_offset_;
  if (answered_bytes > bytes_.size() / 2) {
    bytes_.erase(0, answered_bytes);
    first_offset_ += answered_bytes;
    if (bytes_.capacity() > 4 * (bytes_.size() + max_window_bytes)) bytes_.shrink_to_fit();
  }
  bytes_ += request;
  requests_.push_back(
      {first_offset_ + bytes_.size() - request.size(), request.size(), is_update ? next_number_ : 0});
  next_number_ += is_update ? 1 : 0;
  ++unstamped_;
}

Clock::time_point Pipeline::stamp() {
  const Clock::time_point now = Clock::now();
  for (; unstamped_ != 0; --unstamped_) requests_[requests_.size() - unstamped_].start = now;
  return now;
}

void Pipeline::flush() {
  stamp();
  if (link_) send();
}

std::optional<std::string_view> Pipeline::await(int interrupter) {
  for (bool is_last_look = false;;) {
    if (const std::optional<std::string_view> reply = take_reply()) return reply;
    const Clock::time_point now = stamp();
    // A request that waits behind others which are being answered has not failed.
    const Clock::time_point deadline = std::max(requests_.front().start, last_reply_) + timeout_;
    if (is_last_look && now >= deadline) {
      give_up({ErrorCode::unavailable,
               format_text("the cluster gave no answer within {} ms{}: {}", timeout_.count(),
                           requests_.front().number == 0 ? "" : ", and the update may still take effect",
                           search_.problems())});
    }
    is_last_look = now >= deadline;
    if (!link_ && !is_last_look && now >= search_.next_try()) {
      connect(std::max(deadline, requests_.back().start + timeout_));
    }
    if (link_) send();
    if (!sleep(deadline, interrupter)) return std::nullopt;
  }
}

void Pipeline::connect(Clock::time_point deadline) {
  try {
    std::optional<Call> call = search_.try_next(deadline);
    if (call) link_.emplace(std::move(call->socket), protocol, max_replies_frame_bytes);
  } catch (const Error& error) {
    give_up(error);
  }
}

void Pipeline::disconnect() {
  link_.reset();
  sent_ = sent_bytes_ = unwanted_replies_ = 0;
  is_opening_session_ = has_pinged_ = false;
  replies_ = decoder_of({});
}

void Pipeline::drop(const std::string& problem) {
  search_.note_failure(format_text("{}: {}", search_.address(), problem));
  disconnect();
}

bool Pipeline::has_session_for(std::uint64_t number) {
  if (first_unanswered_ < first_unsent_) return number < first_unsent_ || !has_session_expired_;
  if (!has_session_expired_ && Clock::now() < session_trusted_until_) return true;
  // It names the old one, so that an update which was given up cannot take effect after a later one.
  if (!std::exchange(is_opening_session_, true))
    link_->queue(frame_of(Kind::open_session, bytes_of(session_)));
  has_session_expired_ = true;
  return false;
}

void Pipeline::send() {
  if (sent_ == 0 && unwanted_replies_ == 0 && !is_opening_session_) last_heard_ = Clock::now();
  RunHeader run = {0, first_unanswered_, first_unanswered_, 0};
  std::size_t end = sent_;
  for (; end < requests_.size() && end + unwanted_replies_ < window_; ++end) {
    const Pending& request = requests_[end];
    if (sent_bytes_ + request.size_bytes > max_window_bytes) break;
    if (request.number != 0) {
      if ((run.count == 0 || has_session_expired_) && !has_session_for(request.number)) break;
      if (run.count++ == 0) run.first = request.number;
    }
    sent_bytes_ += request.size_bytes;
  }
  if (end != sent_) {
    run.session = session_;
    first_unsent_ = std::max(first_unsent_, run.first + run.count);
    const auto first = requests_.begin() + static_cast<std::ptrdiff_t>(sent_);
    const std::ranges::subrange leaving(first, requests_.begin() + static_cast<std::ptrdiff_t>(end));
    out_.clear();
    run.encode(out_);
    for (const Pending& request : leaving) {
      if (request.number != 0) out_.text(bytes_of_request(request));
    }
    std::uint64_t updates_before = 0;
    for (const Pending& request : leaving) {
      if (request.number != 0) {
        ++updates_before;
        continue;
      }
      out_.number(std::exchange(updates_before, 0));
      out_.text(bytes_of_request(request));
    }
    link_->queue(frame_of(reads_ == Reads::stale ? Kind::stale_requests : Kind::requests, out_.bytes()));
    sent_ = end;
  }
  // If the connection has ended, replies may still be there to read.
  link_->flush();
}

bool Pipeline::sleep(Clock::time_point deadline, int interrupter) {
  const Clock::time_point wake =
      link_ ? last_heard_ + search_.patience() * (has_pinged_ ? 3 : 1) / 2 : search_.next_try();
  const short events = link_ && link_->unsent_bytes() != 0 ? POLLIN | POLLOUT : POLLIN;
  std::array<pollfd, 2> watched = {
      {{link_ ? link_->socket().descriptor() : -1, events, 0}, {interrupter, POLLIN, 0}}};
  if (::poll(watched.data(), watched.size(), net::poll_timeout_ms(std::min(wake, deadline))) < 0) return true;
  if (watched[0].revents != 0) {
    const net::Transfer got = link_->receive();
    last_heard_ = Clock::now();
    has_pinged_ = false;
    if (got.has_ended) drop("the connection was closed");
  } else if (link_ && Clock::now() >= wake) {
    if (std::exchange(has_pinged_, true)) {
      drop("it is silent");
    } else {
      // A member that is only busy with the request still answers this.
      last_heard_ = Clock::now() - search_.patience() / 2;
      link_->queue(frame_of(Kind::ping));
    }
  }
  return watched[1].revents == 0;
}

std::optional<std::string_view> Pipeline::take_reply() {
  while (link_) {
    Outcome outcome{};
    std::string_view reply;
    try {
      if (replies_.is_at_end()) {
        const std::optional<net::Frame> frame = link_->next();
        if (!frame) break;
        take_frame(*frame);
        continue;
      }
      outcome = static_cast<Outcome>(replies_.number_up_to(static_cast<std::uint64_t>(Outcome::expired)));
      reply = replies_.text();
      if (sent_ + unwanted_replies_ == 0) replies_.refuse();
    } catch (const Error& error) {
      drop(error.what());
      break;
    }
    if (outcome == Outcome::again) {
      // Most likely the replies were too large for so many at once.
      window_ = std::max<std::size_t>(std::min(window_, sent_) / 2, 1);
      search_.note_redirect({search_.address(), {}});
      disconnect();
      break;
    }
    if (unwanted_replies_ != 0) {
      --unwanted_replies_;
      continue;
    }
    last_reply_ = last_heard_;
    if (requests_.front().number != 0) session_trusted_until_ = last_reply_ + session_lifetime_ / 2;
    if (outcome == Outcome::expired) has_session_expired_ = true;
    pop();
    if (outcome == Outcome::done) return reply;
    if (outcome == Outcome::refused) throw Error(ErrorCode::invalid_argument, printable(reply));
    fail(ErrorCode::unavailable, "the cluster has forgotten this client, and whether its update took effect");
  }
  return std::nullopt;
}

void Pipeline::take_frame(const net::Frame& frame) {
  Decoder in = decoder_of(frame);
  switch (kind_of(frame)) {
    case Kind::replies:
      replies_ = in;
      window_ = std::min(window_ + 1, max_window_requests);
      return search_.note_success();
    case Kind::session:
      if (!std::exchange(is_opening_session_, false)) in.refuse();
      session_ = in.number();
      has_session_expired_ = false;
      session_lifetime_ = std::chrono::milliseconds(in.number_up_to(std::uint64_t{1} << 40));
      session_trusted_until_ = Clock::now() + session_lifetime_ / 2;
      return search_.note_success();
    case Kind::redirect:
      search_.note_redirect(decode_redirect(in));
      return disconnect();
    case Kind::pong:
      return;
    case Kind::refusal:
      throw_refusal(frame, "it");
    default:
      in.refuse();
  }
}

void Pipeline::pop() {
  const Pending& oldest = requests_.front();
  if (oldest.number != 0) first_unanswered_ = oldest.number + 1;
  if (sent_ != 0) {
    --sent_;
    sent_bytes_ -= oldest.size_bytes;
  }
  requests_.pop_front();
}

void Pipeline::give_up(const Error& error) {
  if (sent_ != 0) ++unwanted_replies_;
  pop();
  throw Error(error);
}

}  // namespace perdure::replica
