#pragma once

// The half of libraft's I/O that stores, over Perdure's own log.
//
// The libuv backend has such a half too. In release 0.15 it can skip a truncation that meets a snapshot,
// ignores one that fails, cuts a damaged segment short in silence, and may refuse its own files after a
// crash. Nor can the power-cut simulator see its writes.

#include <deque>
#include <functional>
#include <optional>

#include "replica/consensus/consensus.hpp"
#include "replica/consensus/libraft.hpp"
#include "replica/storage/scribe.hpp"

namespace perdure::replica {

/// A snapshot's data. Its `base` is null if there is no memory.
raft_buffer encode_position(std::uint64_t position);
/// Nothing if it is not one of ours.
std::optional<std::uint64_t> decode_position(const raft_buffer& data);

class Storage {
 public:
  struct Place {
    raft_term term = 0;
    raft_index index = 0;
  };

  class Owner {
   public:
    /// Before the engine hears of a write that took a change of members out of the log.
    virtual void on_change_lost() = 0;
    /// After it has heard of some writes.
    virtual void on_written() = 0;
    virtual void stop_for(std::exception_ptr failure) = 0;

   protected:
    ~Owner() = default;
  };

  Storage(net::Loop& loop, Consensus::Host& host, Owner& owner, const Consensus::Settings& settings);

  // As `raft_io` has them.
  int load(raft_term& term, raft_id& vote, raft_snapshot*& snapshot, raft_index& first_index,
           raft_entry*& entries, std::size_t& count);
  int bootstrap(const raft_configuration& members);
  int set_term(raft_term term) { return store({term, 0}); }
  int set_vote(raft_id candidate) { return store({vote_.term, candidate}); }
  void append(raft_io_append* request, std::span<const raft_entry> entries, raft_io_append_cb callback);
  void truncate(raft_index index);
  void put_snapshot(unsigned trailing, raft_io_snapshot_put* request, const raft_snapshot& snapshot,
                    raft_io_snapshot_put_cb callback);
  void get_snapshot(raft_io_snapshot_get* request, raft_io_snapshot_get_cb callback);

  /// Behind the engine's back, which must then be opened again. The heap is durable at this snapshot.
  void replace_log(const raft_install_snapshot& leaders);
  /// Goes on with a snapshot that has waited for the heap.
  void resume();
  /// Ends all requests, once the owner has stopped listening to the engine.
  void finish();

  [[nodiscard]] bool is_appending() const { return appends_ != 0; }
  [[nodiscard]] bool has_snapshot_under_way() const { return put_.has_value(); }
  [[nodiscard]] bool is_installing() const { return put_ && put_->first_kept == 0; }
  /// Of the last entry that has become durable since the start.
  [[nodiscard]] raft_term stored_term() const { return stored_term_; }
  /// 0 if there is no such entry.
  [[nodiscard]] raft_term term_at(raft_index index) const;
  /// The last change of members among the entries, committed or not.
  [[nodiscard]] Place last_change() const { return last_change_; }

 private:
  struct Put {
    Snapshot snapshot;
    /// 0 for the leader's, which replaces the whole log.
    std::uint64_t first_kept;
    raft_io_snapshot_put* request;
    raft_io_snapshot_put_cb callback;
    bool has_begun = false;
  };
  /// What to do once the scribe has come to this write.
  struct Pending {
    std::uint64_t number;
    std::function<void(bool is_durable)> finish;
  };

  void note_entry(const raft_entry& entry);
  int store(const Vote& vote);
  int await_writes();
  void finish_put(bool is_durable);
  void take_news();

  Consensus::Host& host_;
  Owner& owner_;
  /// Until the engine has loaded it.
  LogContents found_;
  Vote vote_;
  std::optional<Snapshot> snapshot_;
  raft_index next_index_ = 1;
  raft_term stored_term_ = 0;
  std::vector<Place> term_starts_;
  Place last_change_;
  bool is_losing_change_ = false;

  std::size_t appends_ = 0;
  std::optional<Put> put_;
  std::deque<Pending> pending_;
  net::Doorbell bell_;
  std::optional<Scribe> scribe_;
};

}  // namespace perdure::replica
