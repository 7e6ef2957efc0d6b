#include "replica/consensus/consensus.hpp"

#include <algorithm>
#include <array>
#include <climits>
#include <new>
#include <tuple>
#include <utility>

#include "base/error.hpp"
#include "replica/consensus/backend.hpp"
#include "replica/consensus/members.hpp"
#include "replica/consensus/trimming.hpp"

namespace perdure::replica {

void Proposal::Free::operator()(std::byte* memory) const noexcept { raft_free(memory); }

void Proposal::append(Bytes bytes) {
  if (bytes.empty()) return;
  if (size_bytes_ + bytes.size() > capacity_bytes_) {
    // The engine keeps the entry for long, so it has little to spare.
    const std::size_t wanted_bytes = align_up(size_bytes_ + size_bytes_ / 4 + bytes.size(), 256);
    void* const grown = raft_realloc(memory_.get(), wanted_bytes);
    if (grown == nullptr) throw std::bad_alloc();
    std::ignore = memory_.release();
    memory_.reset(static_cast<std::byte*>(grown));
    capacity_bytes_ = wanted_bytes;
  }
  std::memcpy(memory_.get() + size_bytes_, bytes.data(), bytes.size());
  size_bytes_ += bytes.size();
}

class Consensus::Engine {
 public:
  Engine(net::Loop& loop, Host& host, const Settings& settings)
      : loop_(loop),
        host_(host),
        settings_(settings),
        backend_(loop, host, settings, raft_, [this] { notice_change(); }),
        trimming_(settings.log_bytes) {
    machine_.version = 1;
    machine_.data = this;
    machine_.apply = [](raft_fsm* machine, const raft_buffer* entry, void** result) {
      *result = nullptr;
      static_cast<Engine*>(machine->data)->apply({static_cast<const std::byte*>(entry->base), entry->len});
      return 0;
    };
    machine_.snapshot = [](raft_fsm* machine, raft_buffer** buffers, unsigned* count) {
      *count = 1;
      return static_cast<Engine*>(machine->data)->take_snapshot(*buffers);
    };
    machine_.restore = [](raft_fsm* machine, raft_buffer* snapshot) {
      return static_cast<Engine*>(machine->data)->restore(*snapshot);
    };
    check(raft_init(&raft_, backend_.get(), &machine_, settings.self.id,
                    engine_address(settings.self).c_str()));
    raft_.data = this;
    const auto timeout_ms = static_cast<unsigned>(settings.election_timeout.count());
    raft_set_election_timeout(&raft_, timeout_ms);
    raft_set_heartbeat_timeout(&raft_, timeout_ms / 10);
    // Snapshots are tiny, and one that is held back for a copy of the heap must soon be followed by a newer.
    raft_set_install_snapshot_timeout(&raft_, timeout_ms);
    raft_set_max_catch_up_round_duration(&raft_, std::max(4 * timeout_ms, 2000U));
    raft_set_snapshot_threshold(&raft_, UINT_MAX);
    // So that a member that was cut off does not unseat the leader on its return.
    raft_set_pre_vote(&raft_, true);
#ifdef RAFT_VERSION_NUMBER
    // Later releases would ask the libuv backend how much disk it has in reserve.
    raft_set_capacity_threshold(&raft_, 0);
#endif
  }
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;

  ~Engine() {
    backend_.stop();
    raft_close(&raft_, [](raft* closed) { static_cast<Engine*>(closed->data)->is_closed_ = true; });
    while (!is_closed_) uv_run(loop_.get(), UV_RUN_ONCE);
  }

 private:
  friend class Consensus;

  void check(int status) {
    if (status == 0) return;
    const std::string_view detail = raft_errmsg(&raft_);
    fail(ErrorCode::io, "{}: cannot start the Raft engine: {}", settings_.directory.path(),
         detail.empty() ? raft_strerror(status) : detail);
  }

  void apply(Bytes entry) {
    ++position_;
    if (backend_.has_stopped()) return;
    trimming_.note_entry(entry.size());
    raft_set_snapshot_trailing(&raft_, trimming_.kept_entries());
    if (trimming_.is_due()) raft_set_snapshot_threshold(&raft_, 1);
    host_.apply(position_, entry);
  }

  [[nodiscard]] bool are_seats_committed() {
    return backend_.last_change_index() <= raft_last_applied(&raft_);
  }

  int take_snapshot(raft_buffer*& buffer) {
    // Release 0.15 would store the members of a change that may yet be undone.
    if (backend_.has_stopped() || !are_seats_committed()) return RAFT_BUSY;
    buffer = static_cast<raft_buffer*>(raft_malloc(sizeof(raft_buffer)));
    if (buffer == nullptr) return RAFT_NOMEM;
    *buffer = encode_position(position_);
    if (buffer->base == nullptr) {
      raft_free(buffer);
      return RAFT_NOMEM;
    }
    note_snapshot();
    return 0;
  }

  int restore(const raft_buffer& snapshot) {
    const std::optional<std::uint64_t> position = decode_position(snapshot);
    if (!position) return RAFT_MALFORMED;
    raft_free(snapshot.base);
    position_ = *position;
    note_snapshot();
    return 0;
  }

  void note_snapshot() {
    snapshot_position_ = position_;
    trimming_.note_snapshot();
    raft_set_snapshot_threshold(&raft_, UINT_MAX);
  }

  [[nodiscard]] bool leads() {
    return !backend_.has_stopped() && !is_handing_over_ && raft_state(&raft_) == RAFT_LEADER;
  }

  void notice_change() {
    if (raft_state(&raft_) == RAFT_UNAVAILABLE) {
      backend_.stop_for(std::make_exception_ptr(
          Error(ErrorCode::io, format_text("{}: the Raft engine has given up: {}", settings_.directory.path(),
                                           raft_errmsg(&raft_)))));
    }
    const raft_term term = leads() ? raft_.current_term : 0;
    if (std::exchange(led_term_, term) == term) return;
    first_own_index_ = raft_last_index(&raft_) + 1;
    host_.on_change();
  }

  /// `begin` hands the request and its callback to the engine.
  template <class Begin>
  void change(Begin begin) {
    change_ = {};
    change_.data = this;
    is_changing_ = true;
    const raft_change_cb on_done = [](raft_change* done, int /*status*/) {
      static_cast<Engine*>(done->data)->is_changing_ = false;
    };
    if (begin(&change_, on_done) != 0) is_changing_ = false;
  }

  net::Loop& loop_;
  Host& host_;
  Settings settings_;
  raft raft_{};
  raft_fsm machine_{};
  Backend backend_;
  Trimming trimming_;
  bool is_closed_ = false;

  std::uint64_t position_ = 0;
  std::uint64_t snapshot_position_ = 0;
  /// 0 unless it leads.
  raft_term led_term_ = 0;
  raft_index first_own_index_ = 0;
  raft_change change_{};
  bool is_changing_ = false;
  struct raft_transfer transfer_{};
  bool is_handing_over_ = false;
};

Consensus::Consensus(net::Loop& loop, Host& host, const Settings& settings)
    : engine_(std::make_unique<Engine>(loop, host, settings)) {}

Consensus::~Consensus() = default;

void Consensus::found(const std::vector<Seat>& founders) {
  raft_configuration members = configuration_of(founders);
  const int status = raft_bootstrap(&engine_->raft_, &members);
  raft_configuration_close(&members);
  engine_->check(status);
}

void Consensus::start(std::uint64_t heap_position) {
  engine_->check(raft_start(&engine_->raft_));
  if (engine_->snapshot_position_ > heap_position) {
    fail_damaged(engine_->settings_.directory.path(),
                 format_text("it starts after entry {}, but the heap has only {}",
                             engine_->snapshot_position_, heap_position));
  }
  engine_->notice_change();
}

void Consensus::adopt(const Seat& sender, net::Socket socket) {
  engine_->backend_.transport().adopt(sender, std::move(socket));
}

void Consensus::resume() { engine_->backend_.resume(); }

bool Consensus::is_leader() const { return engine_->led_term_ != 0 && engine_->leads(); }

MemberId Consensus::leader() const {
  raft_id id = 0;
  const char* address = nullptr;
  raft_leader(&engine_->raft_, &id, &address);
  return id;
}

std::uint64_t Consensus::term() const { return engine_->raft_.current_term; }
std::uint64_t Consensus::snapshot_position() const { return engine_->snapshot_position_; }

std::vector<Seat> Consensus::seats() const { return seats_of(engine_->raft_.configuration); }

bool Consensus::propose(Proposal entry) {
  constexpr std::array<std::byte, word_bytes> zeros{};
  // The engine's messages need whole words.
  entry.append(Bytes(zeros).first(align_up(entry.size_bytes_, word_bytes) - entry.size_bytes_));
  const raft_buffer buffer = {entry.memory_.get(), entry.size_bytes_};
  auto request = std::make_unique<struct raft_apply>();
  const auto forget = [](struct raft_apply* done, int /*status*/, void* /*result*/) { delete done; };
  if (!is_leader()) return false;
  if (const int status = raft_apply(&engine_->raft_, request.get(), &buffer, 1, forget); status != 0) {
    engine_->backend_.stop_for(std::make_exception_ptr(
        Error(ErrorCode::io, format_text("{}: cannot add to the cluster's log: {}",
                                         engine_->settings_.directory.path(), raft_strerror(status)))));
    return false;
  }
  std::ignore = request.release();
  std::ignore = entry.memory_.release();
  return true;
}

bool Consensus::is_settled() const {
  // Until an entry of its own term is committed, a leader may not know of a change that another has begun.
  return is_leader() && !engine_->is_changing_ && engine_->are_seats_committed() &&
         raft_last_applied(&engine_->raft_) >= engine_->first_own_index_;
}

void Consensus::add(const Seat& seat) {
  if (!is_settled()) return;
  engine_->change([&](raft_change* request, raft_change_cb on_done) {
    return raft_add(&engine_->raft_, request, seat.id, engine_address(seat).c_str(), on_done);
  });
}

void Consensus::promote(MemberId id) {
  if (!is_settled()) return;
  engine_->change([&](raft_change* request, raft_change_cb on_done) {
    return raft_assign(&engine_->raft_, request, id, RAFT_VOTER, on_done);
  });
}

void Consensus::remove(MemberId id) {
  if (!is_settled()) return;
  engine_->change([&](raft_change* request, raft_change_cb on_done) {
    return raft_remove(&engine_->raft_, request, id, on_done);
  });
}

void Consensus::transfer(MemberId id) {
  if (!is_settled()) return;
  Engine& engine = *engine_;
  engine.transfer_ = {};
  engine.transfer_.data = &engine;
  engine.is_handing_over_ = true;
  const auto on_done = [](struct raft_transfer* done) {
    static_cast<Engine*>(done->data)->is_handing_over_ = false;
  };
  if (raft_transfer(&engine.raft_, &engine.transfer_, id, on_done) != 0) engine.is_handing_over_ = false;
  engine.notice_change();
}

}  // namespace perdure::replica
