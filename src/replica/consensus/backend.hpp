#pragma once

// libraft's libuv backend, with checks at each of its doors. They keep consensus.hpp's crash invariant, bound
// the memory that a stalled member costs, and steer round faults of release 0.15. None of them decides
// anything: each delays or drops a message or a tick, reports less than it might, or stops the engine.

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "replica/consensus/match_bound.hpp"
#include "replica/consensus/transport.hpp"

namespace perdure::replica {

raft_buffer encode_snapshot(std::uint64_t position);
/// Nothing if it is not one of ours.
std::optional<std::uint64_t> decode_snapshot(const raft_buffer& snapshot);

class Backend {
 public:
  /// `after_event` is called whenever the engine has dealt with a message or a tick.
  Backend(net::Loop& loop, Consensus::Host& host, const Consensus::Settings& settings, raft& engine,
          std::function<void()> after_event);
  Backend(const Backend&) = delete;
  Backend& operator=(const Backend&) = delete;
  /// After the engine has closed.
  ~Backend();

  [[nodiscard]] raft_io* get() { return &io_.value; }
  Transport& transport() { return transport_; }

  void resume();
  /// The index of the last change of members in the log, committed or not.
  [[nodiscard]] raft_index last_change_index() const { return last_change_.index; }

  [[nodiscard]] bool has_stopped() const { return has_stopped_; }
  void stop_for(std::exception_ptr failure);
  /// Before the engine closes. Ends the requests that wait here.
  void stop();

 private:
  using Hook = Owned<raft_io, Backend>;
  struct Append;
  struct Send;
  struct Put {
    unsigned trailing;
    raft_io_snapshot_put* request;
    const raft_snapshot* snapshot;
    raft_io_snapshot_put_cb callback;
  };
  struct Held {
    raft_message message;
    std::string address;
    std::uint64_t position;
  };
  struct Place {
    raft_term term = 0;
    raft_index index = 0;
  };

  void install_hooks();
  void note_changes(const raft_entry* entries, std::size_t count, raft_index first_index);
  void tick();
  void receive(raft_message& message);
  void deliver(raft_message& message);
  [[nodiscard]] bool would_undo_change(const raft_append_entries& message) const;
  void hold(raft_message& message);
  int send(raft_io_send* request, raft_message message, raft_io_send_cb callback);
  void fail_refused_sends();
  int append(raft_io_append* request, const raft_entry* entries, unsigned count, raft_io_append_cb callback);
  void finish_append(const Append& append, int status);
  void start_put();
  void finish_put(int status);
  void fail_disk(int status);
  void restart();

  Consensus::Host& host_;
  raft& engine_;
  std::string directory_;
  std::function<void()> after_event_;
  Transport transport_;
  Hook io_;
  /// The backend's own functions.
  raft_io inner_{};
  raft_io_tick_cb engine_tick_ = nullptr;
  raft_io_recv_cb engine_receive_ = nullptr;
  bool has_stopped_ = false;

  /// A snapshot, or a call to stand for election, that waits for this member's disk.
  std::optional<Held> held_;
  /// A snapshot to be stored, which waits for the heap until `is_putting_`.
  std::optional<Put> put_;
  bool is_putting_ = false;
  Owned<raft_io_snapshot_put, Backend> inner_put_;

  MatchBound match_;
  /// How far the message that the engine is reading reaches, until the engine rejects it.
  std::optional<Place> arriving_;
  std::size_t appends_ = 0;
  Place last_change_;
  bool has_lost_change_ = false;

  std::map<raft_id, std::uint64_t> unsent_bytes_;
  std::vector<std::pair<raft_io_send*, raft_io_send_cb>> refused_sends_;
  net::Timer refusal_timer_;
};

}  // namespace perdure::replica
