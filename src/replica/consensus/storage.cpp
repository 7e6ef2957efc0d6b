#include "replica/consensus/storage.hpp"

#include <algorithm>

#include "replica/consensus/members.hpp"

namespace perdure::replica {
namespace {

struct SnapshotData {
  std::uint64_t magic = 0x3150414e53524450;  // "PDRSNAP1"
  std::uint64_t position = 0;
};

template <class T>
T* allocate_for_engine(std::size_t count = 1) {
  void* const memory = raft_calloc(std::max<std::size_t>(count, 1), sizeof(T));
  if (memory == nullptr) throw std::bad_alloc();
  return static_cast<T*>(memory);
}

/// The engine frees it. A failure stops the member, so it may leak a few bytes.
raft_snapshot* snapshot_for_engine(const Snapshot& stored) {
  auto* const snapshot = allocate_for_engine<raft_snapshot>();
  snapshot->index = stored.index;
  snapshot->term = stored.term;
  snapshot->configuration = configuration_of(stored.seats);
  snapshot->configuration_index = stored.seats_index;
  snapshot->bufs = allocate_for_engine<raft_buffer>();
  snapshot->bufs[0] = encode_position(stored.position);
  snapshot->n_bufs = 1;
  if (snapshot->bufs[0].base == nullptr) throw std::bad_alloc();
  return snapshot;
}

EntryView view_of(const raft_entry& entry) {
  return {entry.term,
          static_cast<std::uint8_t>(entry.type),
          {static_cast<const char*>(entry.buf.base), entry.buf.len}};
}

}  // namespace

raft_buffer encode_position(std::uint64_t position) {
  const raft_buffer data = {raft_malloc(sizeof(SnapshotData)), sizeof(SnapshotData)};
  if (data.base != nullptr) store_unaligned(data.base, SnapshotData{.position = position});
  return data;
}

std::optional<std::uint64_t> decode_position(const raft_buffer& data) {
  if (data.len != sizeof(SnapshotData)) return std::nullopt;
  const auto stored = load_unaligned<SnapshotData>(data.base);
  return stored.magic == SnapshotData().magic ? std::optional(stored.position) : std::nullopt;
}

Storage::Storage(net::Loop& loop, Consensus::Host& host, Owner& owner, const Consensus::Settings& settings)
    : host_(host), owner_(owner), bell_(loop, [this] { take_news(); }) {
  const std::uint64_t segment_bytes = std::clamp(settings.log_bytes / 2, 64 * kib, 8 * mib);
  scribe_.emplace(std::make_unique<EntryLog>(settings.directory, settings.owner, segment_bytes, found_),
                  [this] { bell_.ring(); });
}

int Storage::bootstrap(const raft_configuration& members) {
  raft_buffer encoded{};
  if (found_ != LogContents()) return RAFT_CANTBOOTSTRAP;
  if (const int status = raft_configuration_encode(&members, &encoded); status != 0) return status;
  found_.vote = {1, 0};
  found_.entries.push_back(
      {1, RAFT_CHANGE, std::string(static_cast<const char*>(encoded.base), encoded.len)});
  raft_free(encoded.base);
  scribe_->add([this](EntryLog& log) {
    log.add(found_.vote);
    log.add(1, {1, RAFT_CHANGE, found_.entries.front().bytes});
  });
  return await_writes();
}

int Storage::load(raft_term& term, raft_id& vote, raft_snapshot*& snapshot, raft_index& first_index,
                  raft_entry*& entries, std::size_t& count) {
  LogContents found = std::exchange(found_, {});
  vote_ = found.vote;
  snapshot_ = found.snapshot;
  term = vote_.term;
  vote = vote_.candidate;
  snapshot = snapshot_ ? snapshot_for_engine(*snapshot_) : nullptr;
  next_index_ = first_index = found.first_index;
  count = found.entries.size();
  entries = nullptr;
  if (count == 0) return 0;
  std::size_t total_bytes = 0;
  for (const auto& entry : found.entries) total_bytes += entry.bytes.size();
  entries = allocate_for_engine<raft_entry>(count);
  char* const batch = allocate_for_engine<char>(total_bytes);
  char* free_bytes = batch;
  for (raft_entry& entry : std::span(entries, count)) {
    const auto& stored = found.entries.front();
    entry.term = stored.term;
    entry.type = static_cast<decltype(entry.type)>(stored.type);
    entry.buf = {free_bytes, stored.bytes.size()};
    entry.batch = batch;
    free_bytes = std::ranges::copy(stored.bytes, free_bytes).out;
    note_entry(entry);
    found.entries.pop_front();
  }
  return 0;
}

void Storage::note_entry(const raft_entry& entry) {
  if (entry.type == RAFT_CHANGE) last_change_ = {entry.term, next_index_};
  while (!term_starts_.empty() && term_starts_.back().index >= next_index_) term_starts_.pop_back();
  if (term_starts_.empty() || term_starts_.back().term != entry.term)
    term_starts_.push_back({entry.term, next_index_});
  ++next_index_;
}

raft_term Storage::term_at(raft_index index) const {
  const auto later = std::ranges::upper_bound(term_starts_, index, {}, &Place::index);
  return index >= next_index_ || later == term_starts_.begin() ? 0 : std::prev(later)->term;
}

void Storage::replace_log(const raft_install_snapshot& leaders) {
  const Snapshot snapshot = {leaders.last_index, leaders.last_term, decode_position(leaders.data).value_or(0),
                             seats_of(leaders.conf), leaders.conf_index};
  scribe_->add([snapshot](EntryLog& log) { log.add(snapshot, 0); });
  await_writes();
}

int Storage::store(const Vote& vote) {
  vote_ = vote;
  scribe_->add([vote](EntryLog& log) { log.add(vote); });
  return await_writes();
}

int Storage::await_writes() {
  const Scribe::State state = scribe_->wait();
  if (state.failure) owner_.stop_for(state.failure);
  return state.failure ? RAFT_IOERR : 0;
}

void Storage::append(raft_io_append* request, std::span<const raft_entry> entries,
                     raft_io_append_cb callback) {
  const raft_index first_index = next_index_;
  std::vector<EntryView> views;
  views.reserve(entries.size());
  for (const raft_entry& entry : entries) {
    views.push_back(view_of(entry));
    note_entry(entry);
  }
  const std::uint64_t number = scribe_->add([first_index, views = std::move(views)](EntryLog& log) {
    for (std::size_t place = 0; place < views.size(); ++place) log.add(first_index + place, views[place]);
  });
  ++appends_;
  pending_.push_back({number, [this, request, callback, term = entries.back().term,
                               loses_change = std::exchange(is_losing_change_, false)](bool /*is_durable*/) {
                        --appends_;
                        stored_term_ = term;
                        if (loses_change) owner_.on_change_lost();
                        // After a failure nobody listens to the engine, and its way of undoing a write is
                        // unsound.
                        callback(request, 0);
                      }});
}

// The entry that the engine appends next takes the old ones back, in the same write.
void Storage::truncate(raft_index index) {
  next_index_ = index;
  if (index <= last_change_.index) is_losing_change_ = true;
}

void Storage::put_snapshot(unsigned trailing, raft_io_snapshot_put* request, const raft_snapshot& snapshot,
                           raft_io_snapshot_put_cb callback) {
  const std::uint64_t first_kept =
      trailing == 0 ? 0 : snapshot.index + 1 - std::min<raft_index>(trailing, snapshot.index);
  put_ = {{snapshot.index, snapshot.term, decode_position(snapshot.bufs[0]).value_or(0),
           seats_of(snapshot.configuration), snapshot.configuration_index},
          first_kept,
          request,
          callback};
  if (first_kept == 0) {
    next_index_ = snapshot.index + 1;
    last_change_ = {};
    term_starts_.clear();
  }
  resume();
}

void Storage::resume() {
  if (!put_ || put_->has_begun || !host_.is_durable(put_->snapshot.position)) return;
  put_->has_begun = true;
  const std::uint64_t number = scribe_->add([snapshot = put_->snapshot, first_kept = put_->first_kept](
                                                EntryLog& log) { log.add(snapshot, first_kept); });
  pending_.push_back({number, [this](bool is_durable) { finish_put(is_durable); }});
}

void Storage::finish_put(bool is_durable) {
  const std::optional<Put> put = std::exchange(put_, std::nullopt);
  if (!put) return;
  if (is_durable) snapshot_ = put->snapshot;
  put->callback(put->request, is_durable ? 0 : RAFT_CANCELED);
}

void Storage::get_snapshot(raft_io_snapshot_get* request, raft_io_snapshot_get_cb callback) {
  // The engine expects the answer later.
  pending_.push_back({0, [this, request, callback](bool /*is_durable*/) {
                        callback(request, snapshot_ ? snapshot_for_engine(*snapshot_) : nullptr,
                                 snapshot_ ? 0 : RAFT_NOTFOUND);
                      }});
  bell_.ring();
}

void Storage::take_news() {
  if (pending_.empty()) return;
  try {
    const Scribe::State state = scribe_->state();
    if (state.failure) owner_.stop_for(state.failure);
    while (!pending_.empty() && (pending_.front().number <= state.done || state.failure)) {
      const Pending pending = std::move(pending_.front());
      pending_.pop_front();
      pending.finish(pending.number <= state.done);
    }
    owner_.on_written();
  } catch (...) {
    owner_.stop_for(std::current_exception());
  }
}

void Storage::finish() {
  while (!pending_.empty()) {
    scribe_->wait();
    take_news();
  }
  finish_put(false);
}

}  // namespace perdure::replica
