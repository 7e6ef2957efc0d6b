#include "replica/consensus/backend.hpp"

#include <algorithm>
#include <new>
#include <utility>

#include "base/error.hpp"

namespace perdure::replica {
namespace {

struct StoredSnapshot {
  std::uint64_t magic = 0x3150414e53524450;  // "PDRSNAP1"
  std::uint64_t position = 0;
};

/// Messages to a member are dropped while this much waits for its socket.
constexpr std::uint64_t max_unsent_bytes = 16 * mib;

/// Frees what the engine would have taken over.
void discard(raft_message& message) {
  if (message.type == append_entries_type) {
    if (message.append_entries.n_entries != 0) raft_free(message.append_entries.entries[0].batch);
    raft_free(message.append_entries.entries);
  } else if (message.type == install_snapshot_type) {
    raft_configuration_close(&message.install_snapshot.conf);
    raft_free(message.install_snapshot.data.base);
  }
}

std::uint64_t cost_bytes_of(const raft_message& message) {
  std::uint64_t cost_bytes = kib / 2;
  if (message.type != append_entries_type) return cost_bytes;
  for (const raft_entry& entry :
       std::span(message.append_entries.entries, message.append_entries.n_entries)) {
    cost_bytes += entry.buf.len;
  }
  return cost_bytes;
}

}  // namespace

raft_buffer encode_snapshot(std::uint64_t position) {
  const raft_buffer buffer = {raft_malloc(sizeof(StoredSnapshot)), sizeof(StoredSnapshot)};
  if (buffer.base != nullptr) store_unaligned(buffer.base, StoredSnapshot{.position = position});
  return buffer;
}

std::optional<std::uint64_t> decode_snapshot(const raft_buffer& snapshot) {
  if (snapshot.len != sizeof(StoredSnapshot)) return std::nullopt;
  const auto stored = load_unaligned<StoredSnapshot>(snapshot.base);
  return stored.magic == StoredSnapshot().magic ? std::optional(stored.position) : std::nullopt;
}

struct Backend::Append {
  raft_io_append inner;
  Backend* backend;
  raft_io_append* request;
  raft_io_append_cb callback;
};

struct Backend::Send {
  raft_io_send inner;
  std::uint64_t* unsent_bytes;
  std::uint64_t cost_bytes;
  raft_io_send* request;
  raft_io_send_cb callback;
};

Backend::Backend(net::Loop& loop, Consensus::Host& host, const Consensus::Settings& settings, raft& engine,
                 std::function<void()> after_event)
    : host_(host),
      engine_(engine),
      directory_(settings.directory.string()),
      after_event_(std::move(after_event)),
      transport_(loop, host, settings.election_timeout),
      refusal_timer_(loop, [this] { fail_refused_sends(); }) {
  io_.owner = inner_put_.owner = this;
  if (raft_uv_init(get(), loop.get(), directory_.c_str(), transport_.get()) != 0) {
    fail(ErrorCode::io, "{}: cannot open the cluster's log: {}", directory_, get()->errmsg);
  }
  raft_uv_set_snapshot_compression(get(), false);
  raft_uv_set_segment_size(get(), std::clamp(align_up(settings.log_bytes / 2, 64 * kib), 64 * kib, 8 * mib));
  raft_uv_set_connect_retry_delay(get(), static_cast<unsigned>(settings.election_timeout.count() / 4));
  // Or it would drop a damaged part of the log in silence, and with it what this member has vouched for.
  raft_uv_set_auto_recovery(get(), false);
  install_hooks();
}

Backend::~Backend() { raft_uv_close(get()); }

void Backend::install_hooks() {
  raft_io& hooks = *get();
  inner_ = hooks;
  hooks.load = [](raft_io* io, raft_term* term, raft_id* vote, raft_snapshot** snapshot,
                  raft_index* first_index, raft_entry** entries, std::size_t* count) {
    Backend& self = Hook::owner_of(io);
    const int status = self.inner_.load(io, term, vote, snapshot, first_index, entries, count);
    if (status == 0) self.note_changes(*entries, *count, *first_index);
    return status;
  };
  hooks.start = [](raft_io* io, unsigned interval_ms, raft_io_tick_cb on_tick, raft_io_recv_cb on_message) {
    Backend& self = Hook::owner_of(io);
    self.engine_tick_ = on_tick;
    self.engine_receive_ = on_message;
    return self.inner_.start(
        io, interval_ms, [](raft_io* same) { Hook::owner_of(same).tick(); },
        [](raft_io* same, raft_message* message) { Hook::owner_of(same).receive(*message); });
  };
  hooks.send = [](raft_io* io, raft_io_send* request, const raft_message* message, raft_io_send_cb callback) {
    return Hook::owner_of(io).send(request, *message, callback);
  };
  hooks.append = [](raft_io* io, raft_io_append* request, const raft_entry* entries, unsigned count,
                    raft_io_append_cb callback) {
    return Hook::owner_of(io).append(request, entries, count, callback);
  };
  hooks.truncate = [](raft_io* io, raft_index index) {
    Backend& self = Hook::owner_of(io);
    if (index <= self.last_change_.index) self.has_lost_change_ = true;
    const int status = self.inner_.truncate(io, index);
    if (status != 0) self.fail_disk(status);
    return status;
  };
  hooks.set_term = [](raft_io* io, raft_term term) {
    const int status = Hook::owner_of(io).inner_.set_term(io, term);
    if (status != 0) Hook::owner_of(io).fail_disk(status);
    return status;
  };
  hooks.set_vote = [](raft_io* io, raft_id vote) {
    const int status = Hook::owner_of(io).inner_.set_vote(io, vote);
    if (status != 0) Hook::owner_of(io).fail_disk(status);
    return status;
  };
  hooks.snapshot_put = [](raft_io* io, unsigned trailing, raft_io_snapshot_put* request,
                          const raft_snapshot* snapshot, raft_io_snapshot_put_cb callback) {
    Backend& self = Hook::owner_of(io);
    if (self.has_stopped_) return int{RAFT_CANCELED};
    self.put_ = {trailing, request, snapshot, callback};
    self.start_put();
    return 0;
  };
}

void Backend::note_changes(const raft_entry* entries, std::size_t count, raft_index first_index) {
  for (std::size_t at = 0; at < count; ++at) {
    if (entries[at].type == RAFT_CHANGE) last_change_ = {entries[at].term, first_index + at};
  }
}

void Backend::tick() {
  // Release 0.15 loses track of a write to its disk if it stands for election meanwhile.
  const bool is_writing = appends_ != 0 || (put_ && put_->trailing == 0);
  if (has_stopped_ || (is_writing && raft_state(&engine_) != RAFT_LEADER)) return;
  engine_tick_(get());
  after_event_();
}

void Backend::receive(raft_message& message) {
  if (message.type == append_entries_type && would_undo_change(message.append_entries)) restart();
  if (has_stopped_) return discard(message);
  if (message.type == install_snapshot_type || message.type == timeout_now_type) return hold(message);
  deliver(message);
}

void Backend::deliver(raft_message& message) {
  if (put_ && put_->trailing == 0) {
    arriving_.reset();  // It ignores entries while it installs a snapshot.
  } else if (message.type == append_entries_type) {
    const raft_append_entries& entries = message.append_entries;
    arriving_ = {entries.term, entries.prev_log_index + entries.n_entries};
  } else if (message.type == install_snapshot_type) {
    arriving_ = {message.install_snapshot.term, message.install_snapshot.last_index};
  }
  engine_receive_(get(), &message);
  if (arriving_ && arriving_->term == engine_.current_term)
    match_.note_match(arriving_->term, arriving_->index);
  arriving_.reset();
  after_event_();
}

// To undo a change of members, release 0.15 reads the change before it from the log, and crashes if that has
// been trimmed. After a restart it does not try, and keeps the lost change. A second restart, once the log
// has been overwritten, finds the right members.
bool Backend::would_undo_change(const raft_append_entries& message) const {
  if (engine_.configuration_uncommitted_index == 0 || message.term < engine_.current_term ||
      message.term <= last_change_.term || message.n_entries == 0 ||
      message.prev_log_index >= last_change_.index) {
    return false;
  }
  const raft_index place = last_change_.index - message.prev_log_index - 1;
  return place >= message.n_entries || message.entries[place].term != last_change_.term;
}

void Backend::hold(raft_message& message) {
  std::uint64_t position = 0;
  if (message.type == install_snapshot_type) {
    const std::optional<std::uint64_t> found = decode_snapshot(message.install_snapshot.data);
    if (!found || message.install_snapshot.term < engine_.current_term) return discard(message);
    position = *found;
    if (message.install_snapshot.last_index > raft_last_applied(&engine_))
      host_.on_behind(message.server_id, position);
  }
  if (held_) discard(held_->message);
  held_ = {message, message.server_address, position};
  resume();
}

void Backend::resume() {
  if (has_stopped_) return;
  start_put();
  if (!held_ || put_ || appends_ != 0) return;
  // To install a snapshot the engine frees its log, which the host reads until it has come that far.
  const bool installs = held_->message.type == install_snapshot_type &&
                        held_->message.install_snapshot.last_index > raft_last_applied(&engine_);
  if (installs && !host_.is_durable(held_->position)) return;
  Held held = *std::move(held_);
  held_.reset();
  held.message.server_address = held.address.c_str();
  deliver(held.message);
}

int Backend::send(raft_io_send* request, raft_message message, raft_io_send_cb callback) {
  if (has_stopped_) return RAFT_NOCONNECTION;
  if (message.type == append_result_type) {
    raft_append_entries_result& result = message.append_entries_result;
    if (arriving_ && result.rejected == 0 && arriving_->term == result.term) {
      match_.note_match(arriving_->term, arriving_->index);
    }
    arriving_.reset();
    if (result.rejected == 0) result.last_log_index = match_.clamp(result.term, result.last_log_index);
  }
  std::uint64_t& unsent_bytes = unsent_bytes_[message.server_id];
  if (unsent_bytes > max_unsent_bytes) {
    // Only a failure that comes later makes the engine slow down to one try for each heartbeat.
    refused_sends_.emplace_back(request, callback);
    refusal_timer_.start({});
    return 0;
  }
  auto* const send = new (std::nothrow) Send{{}, &unsent_bytes, cost_bytes_of(message), request, callback};
  if (send == nullptr) return RAFT_NOMEM;
  unsent_bytes += send->cost_bytes;
  const int status = inner_.send(get(), &send->inner, &message, [](raft_io_send* inner, int outcome) {
    const std::unique_ptr<Send> sent(reinterpret_cast<Send*>(inner));
    *sent->unsent_bytes -= sent->cost_bytes;
    if (sent->callback != nullptr) sent->callback(sent->request, outcome);
  });
  if (status != 0) unsent_bytes -= std::unique_ptr<Send>(send)->cost_bytes;
  return status;
}

void Backend::fail_refused_sends() {
  for (const auto& [request, callback] : std::exchange(refused_sends_, {})) {
    if (callback != nullptr) callback(request, RAFT_NOCONNECTION);
  }
}

int Backend::append(raft_io_append* request, const raft_entry* entries, unsigned count,
                    raft_io_append_cb callback) {
  if (has_stopped_) return RAFT_CANCELED;
  // The entries are in the engine's memory already, at the end of its log.
  note_changes(entries, count, raft_last_index(&engine_) + 1 - count);
  auto* const append = new (std::nothrow) Append{{}, this, request, callback};
  if (append == nullptr) return RAFT_NOMEM;
  const int status =
      inner_.append(get(), &append->inner, entries, count, [](raft_io_append* inner, int outcome) {
        const std::unique_ptr<Append> done(reinterpret_cast<Append*>(inner));
        done->backend->finish_append(*done, outcome);
      });
  if (status == 0) {
    ++appends_;
  } else {
    delete append;
    fail_disk(status);
  }
  return status;
}

void Backend::finish_append(const Append& append, int status) {
  --appends_;
  if (status != 0) fail_disk(status);
  // Before the engine learns of the write, or it might count its own vote among the wrong members.
  if (has_lost_change_) restart();
  append.callback(append.request, status);
  if (has_stopped_) return;
  after_event_();
  if (held_) resume();
}

void Backend::start_put() {
  if (!put_ || is_putting_) return;
  if (!host_.is_durable(decode_snapshot(put_->snapshot->bufs[0]).value_or(0))) return;
  const int status = inner_.snapshot_put(get(), put_->trailing, &inner_put_.value, put_->snapshot,
                                         [](raft_io_snapshot_put* inner, int outcome) {
                                           decltype(inner_put_)::owner_of(inner).finish_put(outcome);
                                         });
  is_putting_ = status == 0;
  if (status != 0) fail_disk(status);
}

void Backend::finish_put(int status) {
  if (status != 0) fail_disk(status);
  is_putting_ = false;
  if (const std::optional<Put> put = std::exchange(put_, std::nullopt)) put->callback(put->request, status);
  resume();
}

void Backend::fail_disk(int status) {
  if (has_stopped_) return;
  const std::string_view detail = get()->errmsg;
  const bool is_full = status == RAFT_NOSPACE || detail.find("space") != std::string_view::npos;
  stop_for(std::make_exception_ptr(Error(is_full ? ErrorCode::disk_full : ErrorCode::io,
                                         format_text("{}: cannot write the cluster's log: {}", directory_,
                                                     detail.empty() ? raft_strerror(status) : detail))));
}

void Backend::stop_for(std::exception_ptr failure) {
  if (!std::exchange(has_stopped_, true)) host_.on_failure(std::move(failure));
}

void Backend::restart() {
  if (!std::exchange(has_stopped_, true)) host_.on_restart_wanted();
}

void Backend::stop() {
  has_stopped_ = true;
  fail_refused_sends();
  if (held_) discard(held_->message);
  held_.reset();
  if (put_ && !is_putting_) finish_put(RAFT_CANCELED);
}

}  // namespace perdure::replica
