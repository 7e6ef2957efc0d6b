#include "replica/machine/batch.hpp"

#include <algorithm>

#include "base/checksum.hpp"

namespace perdure::replica {
namespace {

constexpr std::string_view entry_origin = "an entry of the cluster's log";
constexpr std::size_t enough_operations = 64;
constexpr std::size_t kept_digests = 64;
constexpr std::size_t kept_reply_bytes = 256;

void encode_reply(Encoder& out, Outcome outcome, std::string_view reply) {
  out.number(static_cast<std::uint64_t>(outcome));
  out.text(reply);
}

/// Calls `on_update` with the place of each of `count` updates, and `on_read` for each read, in their order.
template <class OnUpdate, class OnRead>
void interleave(std::uint64_t count, Bytes reads, OnUpdate on_update, OnRead on_read) {
  std::uint64_t place = 0;
  for (Decoder in(reads, "a message"); !in.is_at_end();) {
    for (const std::uint64_t end = place + in.number_up_to(count - place); place < end;) on_update(place++);
    on_read(in.text());
  }
  while (place < count) on_update(place++);
}

}  // namespace

void Batch::begin(Ledger& ledger, const Section* section, Results& results) {
  ledger_ = &ledger;
  section_ = section;
  results_ = &results;
}

void Batch::add(const Job& job) {
  Ledger::Head& head = ledger_->head();
  Decoder entry(job.entry, entry_origin);
  if (job.position != 0) {
    if (job.position <= head.position) return pass_over(job);
    const auto header = entry.value<EntryHeader>();
    if (header.version != entry_version) {
      fail(ErrorCode::unsupported, "{} has version {}. Use a newer Perdure", entry_origin, +header.version);
    }
    if (job.position != head.position + 1) {
      fail(ErrorCode::damaged, "the heap ends at entry {}, and the log goes on at {}", head.position,
           job.position);
    }
    head.position = job.position;
    head.time_ms = std::max<std::uint64_t>(head.time_ms, header.time_ms);
    ++tally_.entries;
  }
  if (job.waiters) {
    Decoder reads(bytes_of_text(job.waiters->reads), "a message");
    for (const Waiters::Caller& caller : job.waiters->callers) {
      const std::shared_ptr<Outlet>* const outlet = caller.outlet ? &caller.outlet : nullptr;
      if (caller.has_command) {
        add_command(entry, outlet, reads.raw(caller.reads_bytes));
      } else {
        add_group({.outlet = outlet, .reads = reads.raw(caller.reads_bytes)}, entry);
      }
    }
  }
  while (!entry.is_at_end()) add_command(entry, nullptr, {});
  // A member that catches up gets thousands of entries at once, and their replies may be large.
  if (operation_count_ >= enough_operations) settle();
}

void Batch::pass_over(const Job& job) {
  if (!job.waiters) return;
  // It came first with another member's copy. Its callers get their replies when they retry.
  for (const Waiters::Caller& caller : job.waiters->callers) {
    if (caller.outlet) results_->frames.push_back({caller.outlet, Kind::redirect});
  }
}

void Batch::add_command(Decoder& entry, const std::shared_ptr<Outlet>* outlet, Bytes reads) {
  switch (entry.value<Command>()) {
    case Command::end:
      return;
    case Command::run: {
      const RunHeader run = RunHeader::decode(entry);
      return add_group({outlet, run, ledger_->admit(run), reads}, entry);
    }
    case Command::open_session: {
      const std::uint64_t lifetime_ms = entry.word();
      ledger_->close_session(entry.word());
      const std::uint64_t session = ledger_->open_session(lifetime_ms);
      if (outlet == nullptr) return;
      Encoder& payload = results_->frames.emplace_back(Results::Frame{*outlet, Kind::session}).payload;
      payload.number(session);
      return payload.number(lifetime_ms);
    }
    case Command::close_session:
      return ledger_->close_session(entry.word());
    case Command::digest: {
      settle();
      Digest contents;
      service_.digest(contents);
      if (digests_.size() == kept_digests) digests_.pop_front();
      digests_.push_back({ledger_->head().updates, contents.value() + ledger_->head().replies_sum});
      if (outlet != nullptr) results_->digested.push_back({*outlet, digests_.back()});
      return;
    }
    case Command::compare:
      compare(entry.value<StateDigest>());
      if (outlet != nullptr) results_->compared.push_back({*outlet, ledger_->head().position});
      return;
  }
  entry.refuse();
}

void Batch::add_group(Group group, Decoder& updates) {
  group.first_operation = operation_count_;
  const bool is_admitted = group.admission.outcome == Outcome::done;
  interleave(
      group.run.count, group.reads,
      [&](std::uint64_t place) {
        const std::string_view request = updates.text();
        if (!is_admitted || place < group.admission.repeated) return;
        add_operation(request).request.number = ++ledger_->head().updates;
      },
      [&](std::string_view request) { add_operation(request).outlet = group.outlet->get(); });
  groups_.push_back(group);
}

Operation& Batch::add_operation(std::string_view request) {
  if (operation_count_ == operations_.size()) operations_.emplace_back();
  Operation& operation = operations_[operation_count_++];
  const std::chrono::milliseconds time(ledger_->head().time_ms);
  operation.request = {request, std::chrono::sys_time<std::chrono::milliseconds>(time), 0};
  operation.outlet = nullptr;
  operation.outcome = Outcome::done;
  operation.reply.clear();
  return operation;
}

void Batch::compare(const StateDigest& leaders) {
  const auto own =
      std::ranges::find(digests_.rbegin(), digests_.rend(), leaders.updates, &StateDigest::updates);
  // It has restarted since, or has had a copy of the heap.
  if (own == digests_.rend()) return;
  tally_.compared_at = ledger_->head().position;
  if (own->value != leaders.value && tally_.diverged_at == 0) tally_.diverged_at = tally_.compared_at;
}

void Batch::settle() {
  const std::span<Operation> operations = std::span(operations_).first(std::exchange(operation_count_, 0));
  tally_.concurrent_requests += executor_.run(operations, section_);
  tally_.requests += operations.size();
  for (std::size_t place = 0; place < groups_.size(); ++place) {
    const Group& group = groups_[place];
    const std::size_t end =
        place + 1 < groups_.size() ? groups_[place + 1].first_operation : operations.size();
    const std::span<const Operation> own = operations.first(end).subspan(group.first_operation);
    first_replies_.clear();
    if (group.run.count != 0 && group.admission.outcome == Outcome::done) record(group, own);
    if (group.outlet != nullptr) answer(group, own);
  }
  groups_.clear();
  for (Operation& operation : operations) {
    if (operation.reply.capacity() > kept_reply_bytes) std::string().swap(operation.reply);
  }
}

void Batch::record(const Group& group, std::span<const Operation> operations) {
  new_replies_.clear();
  for (const Operation& operation : operations) {
    if (!operation.is_update()) continue;
    encode_reply(new_replies_, operation.outcome, operation.reply);
    // A refusal's text may name this member's own paths.
    const std::string_view reply =
        operation.outcome == Outcome::done ? std::string_view(operation.reply) : "refused";
    ledger_->head().replies_sum += checksum(bytes_of_text(reply), operation.request.number);
  }
  ledger_->record(group.run, group.admission.repeated, new_replies_.bytes(),
                  group.outlet == nullptr ? nullptr : &first_replies_);
}

void Batch::answer(const Group& group, std::span<const Operation> operations) {
  std::vector<Results::Frame>& frames = results_->frames;
  const auto frame = [&]() -> Results::Frame& {
    if (frames.empty() || frames.back().outlet != *group.outlet || frames.back().kind != Kind::replies ||
        frames.back().payload.bytes().size() >= full_replies_bytes) {
      frames.push_back({*group.outlet});
    }
    return frames.back();
  };
  const auto answer_next = [&](auto /*ignored*/) {
    const Operation& operation = operations.front();
    operations = operations.subspan(1);
    Results::Frame& open = frame();
    encode_reply(open.payload, operation.outcome, operation.reply);
    if (!operation.is_update()) open.counted_bytes += operation.reply.size();
  };
  Decoder first_replies(first_replies_.bytes(), "a client's session");
  interleave(
      group.run.count, group.reads,
      [&](std::uint64_t place) {
        if (group.admission.outcome != Outcome::done)
          return encode_reply(frame().payload, group.admission.outcome, {});
        if (place >= group.admission.repeated) return answer_next(place);
        const auto outcome = first_replies.value<Outcome>();
        encode_reply(frame().payload, outcome, first_replies.text());
      },
      answer_next);
}

}  // namespace perdure::replica
