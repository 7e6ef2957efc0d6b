#include "replica/member/office.hpp"

#include <algorithm>
#include <array>

#include "replica/member/seating.hpp"
#include "replica/storage/entry_log.hpp"
#include "replica/wire/addresses.hpp"

namespace perdure::replica {

template <class Step>
void Office::guard(Step step) noexcept {
  try {
    step();
  } catch (...) {
    on_failure_(std::current_exception());
  }
}

Office::Office(Home& home, std::vector<net::Listener> listeners,
               std::function<void(std::exception_ptr)> on_failure)
    : home_(home),
      on_failure_(std::move(on_failure)),
      bell_(loop_, [this] { guard([&] { deliver_results(); }); }),
      applier_(
          home.machine(), [this] { bell_.ring(); }, on_failure_),
      catch_up_(
          home, [this] { applier_.note_progress(); }, on_failure_),
      donor_(std::make_unique<Donor>(home)),
      door_(std::make_unique<Door>(loop_, std::move(listeners), home.options().secret,
                                   static_cast<Door::Host&>(*this))),
      before_wait_(loop_, [this] { guard([&] { before_wait(); }); }),
      timer_(loop_, [this] { guard([&] { on_tick(); }); }) {}

Office::~Office() { close(); }

void Office::open() {
  if (home_.identity().has_log) open_log();
  timer_.start({});
}

void Office::open_log() {
  const Identity identity = home_.identity();
  const MemberOptions& options = home_.options();
  // So that another member's log is refused.
  Uuid owner = identity.cluster;
  store_unaligned(owner.bytes.data(), identity.id);
  if (!identity.has_log) std::filesystem::remove_all(home_.log_directory());
  Options creating = options.heap;
  creating.create = true;
  log_directory_ = open_unrecorded_medium(home_.log_directory(), creating);
  if (!identity.has_log) EntryLog::create(*log_directory_, owner);
  try {
    consensus_ =
        std::make_unique<Consensus>(loop_, static_cast<Consensus::Host&>(*this),
                                    Consensus::Settings{home_.self(), *log_directory_, owner,
                                                        options.election_timeout, options.log_bytes});
    if (!identity.has_log) {
      if (!identity.founders.empty()) consensus_->found(identity.founders);
      home_.note_log();
    }
    consensus_->start(home_.machine().position());
  } catch (const Error& error) {
    if (error.code() != ErrorCode::damaged) throw;
    const std::string_view text = error.what();
    // An old copy of a member would take back what it has promised the others.
    fail(error.code(),
         "{}. Move this member's directory away and start it again, and it copies the heap from the others",
         text.substr(0, text.rfind(". ")));
  }
  publish_view();
}

void Office::run() {
  while (true) {
    loop_.run();
    if (is_restart_wanted_) {
      jobs_.clear();
      applier_.drain();
    }
    if (is_stop_wanted_) return;
    if (is_restart_wanted_) {
      home_.log("opening the log again, since the leader has taken back a part of it");
      consensus_.reset();
      is_restart_wanted_ = false;
      on_change();
    }
    if (!consensus_) open_log();
  }
}

void Office::close() {
  door_.reset();
  catch_up_.stop();
  // Before the log's memory goes.
  applier_.stop();
  jobs_.clear();
  consensus_.reset();
  home_.set_view({});
  donor_.reset();
}

void Office::request_log() {
  is_log_wanted_ = true;
  bell_.ring();
}

void Office::request_stop(bool hands_over) {
  if (!hands_over) hands_over_ = false;
  is_stop_wanted_ = true;
  bell_.ring();
}

void Office::apply(std::uint64_t position, Bytes entry) {
  guard([&] {
    catch_up_.cancel();
    jobs_.push_back({position, entry, sequencer_.claim(entry)});
  });
}

bool Office::is_durable(std::uint64_t position) { return applier_.is_durable(position); }

void Office::on_behind(MemberId leader, std::uint64_t position) {
  if (home_.machine().position() >= position) return;
  guard([&] { catch_up_.start(home_.address_of({leader, {}})); });
}

void Office::on_change() {
  guard([&] {
    sequencer_.clear();
    if (leads()) {
      sequencer_.add_nothing();
      sequencer_.propose(*consensus_);
    }
    const Encoder payload = redirect();
    if (door_) door_->dismiss_needing_leader(Kind::redirect, payload.bytes());
  });
}

void Office::on_restart_wanted() { is_restart_wanted_ = true; }

net::Socket Office::connect(const Seat& seat) {
  const Asker asker = home_.asker(Purpose::consensus);
  const std::string address = home_.address_of(seat);
  try {
    Call call = dial(address, asker.hello, asker.secret,
                     std::max(home_.options().election_timeout, std::chrono::milliseconds(250)));
    if (call.welcome.id != seat.id) fail(ErrorCode::unavailable, "a new member answers at {}", address);
    return std::move(call.socket);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::unavailable) home_.complain(error.what());
    throw;
  }
}

Welcome Office::admit(const Hello& hello) {
  const Hello own = home_.asker(hello.purpose).hello;
  const bool is_member = hello.purpose != Purpose::client;
  if (hello.service != own.service && (is_member || !hello.service.empty())) {
    fail(ErrorCode::denied, "its service is '{}', not '{}'", own.service, printable(hello.service));
  }
  if (own.cluster != Uuid{} && hello.cluster != own.cluster && (is_member || hello.cluster != Uuid{})) {
    fail(ErrorCode::denied, "it is in cluster {}, not {}", own.cluster.to_string(),
         hello.cluster.to_string());
  }
  if (is_member && (hello.id == 0 || hello.id == own.id || hello.address.empty())) {
    fail(ErrorCode::denied, "the caller is no other member");
  }
  if (is_member && !consensus_) fail(ErrorCode::unavailable, "it has not joined yet");
  if (hello.id != 0 && hello.cluster == own.cluster && !hello.address.empty()) {
    home_.note_address(hello.id, hello.address);
  }
  return {own.id, own.cluster, home_.options().election_timeout};
}

void Office::take_over(const Hello& hello, net::Socket socket) {
  const Seat caller = {hello.id, hello.address};
  if (hello.purpose == Purpose::consensus) return consensus_->adopt(caller, std::move(socket));
  if (find_seat(consensus_->seats(), caller.id) != nullptr) donor_->start(caller, std::move(socket));
}

void Office::on_frame(const std::shared_ptr<Outlet>& outlet, const net::Frame& frame) {
  const Kind kind = kind_of(frame);
  if (kind == Kind::ping) return door_->send(*outlet, Kind::pong);
  if (kind == Kind::question) return answer(outlet, decode_question(decoder_of(frame)));
  if (kind == Kind::stale_requests && home_.has_state()) {
    const Requests requests(frame.payload);
    if (!requests.run.empty()) decoder_of(frame).refuse();
    Waiters waiters = {{{outlet, false, requests.reads.size()}}, std::string(chars_of(requests.reads))};
    jobs_.push_back({.waiters = std::make_unique<Waiters>(std::move(waiters))});
    return;
  }
  if (!leads()) return door_->dismiss(*outlet, Kind::redirect, redirect().bytes());
  door_->note_needs_leader(*outlet);
  serve_as_leader(outlet, frame);
}

void Office::serve_as_leader(const std::shared_ptr<Outlet>& outlet, const net::Frame& frame) {
  switch (kind_of(frame)) {
    case Kind::requests:
      return sequencer_.add(outlet, Requests(frame.payload));
    case Kind::open_session: {
      const std::array fields = {static_cast<std::uint64_t>(home_.options().session_lifetime.count()),
                                 decoder_of(frame).word()};
      return sequencer_.add(outlet, Command::open_session, bytes_of(fields));
    }
    case Kind::close_session:
      return sequencer_.add(nullptr, Command::close_session, bytes_of(decoder_of(frame).word()));
    default:
      decoder_of(frame).refuse();
  }
}

void Office::answer(const std::shared_ptr<Outlet>& outlet, const Question& question) {
  publish_view();
  Answer answer = home_.status();
  if (question.topic != Question::Topic::status) {
    if (!leads()) return door_->dismiss(*outlet, Kind::redirect, redirect().bytes());
    if (question.topic == Question::Topic::compare) {
      door_->note_needs_leader(*outlet);
      return sequencer_.add(outlet, Command::digest);
    }
    answer.verdict = take_seating_step(*consensus_, answer.status.id, answer.seats, question);
  }
  door_->send(*outlet, Kind::answer, encode(answer).bytes());
}

Encoder Office::redirect() {
  publish_view();
  Home::View view = home_.view();
  return encode(Redirect{view.leader == 0 ? "" : home_.address_of({view.leader, {}}), std::move(view.seats)});
}

void Office::deliver_results() {
  if (!door_) return;
  for (const Results& results : applier_.take_results()) {
    for (const Results::Frame& frame : results.frames) {
      if (frame.kind == Kind::redirect) door_->dismiss(*frame.outlet, Kind::redirect, redirect().bytes());
      door_->send(*frame.outlet, frame.kind, frame.payload.bytes());
      frame.outlet->made_bytes.fetch_sub(frame.counted_bytes, std::memory_order_relaxed);
    }
    for (const Results::Digested& digested : results.digested) {
      if (leads()) sequencer_.add(digested.outlet, Command::compare, bytes_of(digested.digest));
    }
    for (const Results::Compared& compared : results.compared) {
      door_->send(*compared.outlet, Kind::answer, encode(Answer{.position = compared.position}).bytes());
    }
  }
  if (consensus_) consensus_->resume();
}

void Office::before_wait() {
  if (!door_) return;
  if (leads()) sequencer_.propose(*consensus_);
  if (are_jobs_due()) applier_.push(jobs_);
  door_->flush();
  if (is_restart_wanted_ || (is_log_wanted_ && !consensus_) || (is_stop_wanted_ && has_handed_over()))
    loop_.stop();
}

// Nobody waits for a follower's entries, and waking a thread for each costs more than running it.
bool Office::are_jobs_due() {
  constexpr std::chrono::milliseconds longest_wait{5};
  if (jobs_.empty()) return false;
  const Clock::time_point now = Clock::now();
  const auto is_awaited = [](const Job& job) { return job.waiters != nullptr; };
  if (now < jobs_pushed_ + longest_wait && std::ranges::none_of(jobs_, is_awaited)) return false;
  jobs_pushed_ = now;
  return true;
}

bool Office::has_handed_over() {
  if (!hands_over_ || !consensus_) return true;
  if (!handover_deadline_) {
    if (!leads() || std::ranges::count_if(consensus_->seats(), &Seat::is_voter) < 2) return true;
    handover_deadline_ = Clock::now() + home_.options().election_timeout;
  }
  if (leads()) consensus_->transfer(0);
  const MemberId leader = consensus_->leader();
  return (leader != 0 && leader != home_.self().id) || Clock::now() >= *handover_deadline_;
}

void Office::on_tick() {
  if (!door_) return;
  timer_.start(std::min(home_.options().election_timeout / 10, std::chrono::milliseconds(100)));
  publish_view();
  if (Clock::now() < next_chores_) return;
  next_chores_ = Clock::now() + std::chrono::seconds(1);
  door_->tidy();
  if (home_.options().debug && leads()) sequencer_.add(std::make_shared<Outlet>(), Command::digest);
  const std::uint64_t diverged_at = home_.machine().tally().diverged_at;
  if (diverged_at != 0 && !std::exchange(has_announced_divergence_, true)) {
    home_.log(
        "DIVERGED: at entry {}, this member's contents or past replies differ from the leader's. The service "
        "claims that requests commute which do not, or depends on more than its requests",
        diverged_at);
  }
}

void Office::publish_view() {
  if (!consensus_) return home_.set_view({});
  const MemberId leader = consensus_->leader();
  home_.set_view({leads(), leader, consensus_->term(), consensus_->snapshot_position(), consensus_->seats()});
  if (std::exchange(announced_leader_, leader) == leader || leader == 0) return;
  const std::string who = leads() ? "this member" : home_.address_of({leader, format_id(leader)});
  home_.log("{} leads, in term {}", who, consensus_->term());
}

}  // namespace perdure::replica
