#include "replica/member/sequencer.hpp"

#include <algorithm>

namespace perdure::replica {
namespace {

/// Each entry costs every member a write to its disk, so few small ones are on their way at a time.
constexpr std::size_t max_small_entries = 2;
constexpr std::size_t full_entry_bytes = 64 * kib;
constexpr std::size_t max_proposed_bytes = 4 * mib;
constexpr std::size_t max_drafts = 8;

std::uint64_t wall_clock_ms() {
  const auto now = std::chrono::floor<std::chrono::milliseconds>(std::chrono::system_clock::now());
  return static_cast<std::uint64_t>(std::max<std::int64_t>(now.time_since_epoch().count(), 0));
}

}  // namespace

Requests::Requests(Bytes payload) {
  Decoder in(payload, "a message");
  std::uint64_t updates = RunHeader::decode(in).count;
  const auto skip_request = [&] { in.raw(in.number_up_to(max_request_bytes)); };
  for (std::uint64_t count = 0; count < updates; ++count) skip_request();
  reads = in.rest();
  if (updates != 0) run = payload.first(payload.size() - reads.size());
  for (std::size_t count = 0; !in.is_at_end(); ++count) {
    if (count == max_window_requests) in.refuse();
    updates -= in.number_up_to(updates);
    skip_request();
  }
}

Sequencer::Draft& Sequencer::open_draft() {
  if (drafts_.empty() || drafts_.back().size_bytes() >= full_entry_bytes) {
    drafts_.emplace_back().entry.append(bytes_of(EntryHeader{}));
  }
  return drafts_.back();
}

void Sequencer::add(std::shared_ptr<Outlet> outlet, const Requests& requests) {
  Draft& draft = open_draft();
  if (!requests.run.empty()) {
    draft.entry.append(bytes_of(Command::run));
    draft.entry.append(requests.run);
  }
  draft.waiters->reads.append(chars_of(requests.reads));
  draft.waiters->callers.push_back({std::move(outlet), !requests.run.empty(), requests.reads.size()});
}

void Sequencer::add(std::shared_ptr<Outlet> outlet, Command command, Bytes fields) {
  Draft& draft = open_draft();
  draft.entry.append(bytes_of(command));
  draft.entry.append(fields);
  draft.waiters->callers.push_back({std::move(outlet), true});
}

void Sequencer::propose(Consensus& consensus) {
  while (!drafts_.empty() && proposed_bytes_ < max_proposed_bytes) {
    const std::size_t size_bytes = drafts_.front().size_bytes();
    if (size_bytes < full_entry_bytes && proposed_.size() >= max_small_entries) return;
    Draft draft = std::move(drafts_.front());
    drafts_.pop_front();
    constexpr std::uint64_t time_mask = (std::uint64_t{1} << 56) - 1;
    store_unaligned(draft.entry.bytes().data(),
                    EntryHeader{.tag = ++last_tag_, .time_ms = wall_clock_ms() & time_mask});
    proposed_.push_back({last_tag_, size_bytes, std::move(draft.waiters)});
    proposed_bytes_ += size_bytes;
    if (!consensus.propose(std::move(draft.entry))) return;
  }
}

std::unique_ptr<Waiters> Sequencer::claim(Bytes entry) {
  if (proposed_.empty() || load_unaligned<std::uint64_t>(entry.data()) != proposed_.front().tag)
    return nullptr;
  std::unique_ptr<Waiters> waiters = std::move(proposed_.front().waiters);
  proposed_bytes_ -= proposed_.front().size_bytes;
  proposed_.pop_front();
  return waiters;
}

void Sequencer::clear() {
  drafts_.clear();
  proposed_.clear();
  proposed_bytes_ = 0;
}

bool Sequencer::is_full() const { return drafts_.size() >= max_drafts; }

}  // namespace perdure::replica
