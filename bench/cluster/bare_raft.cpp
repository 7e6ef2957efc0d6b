#include "cluster/bare_raft.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <uv.h>
#include <perdure/replica/member.hpp>

extern "C" {
#include <raft.h>
#include <raft/uv.h>
}

#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>
#include <stdexcept>

#include "cluster/load.hpp"
#include "net/loop.hpp"

namespace perdure::bench {
namespace {

raft_fsm idle_state_machine() {
  raft_fsm machine{};
  machine.version = 1;
  machine.apply = [](raft_fsm*, const raft_buffer*, void** result) {
    *result = nullptr;
    return 0;
  };
  machine.snapshot = [](raft_fsm*, raft_buffer** buffers, unsigned* count) {
    *buffers = static_cast<raft_buffer*>(raft_malloc(sizeof(raft_buffer)));
    if (*buffers == nullptr) return RAFT_NOMEM;
    **buffers = {raft_calloc(1, 8), 8};
    *count = 1;
    return 0;
  };
  machine.restore = [](raft_fsm*, raft_buffer* buffer) {
    raft_free(buffer->base);
    return 0;
  };
  return machine;
}

/// libraft sends only on the connections that it makes, and never sets TCP_NODELAY on them.
void send_without_delay(raft_uv_transport& transport) {
  // A process has one transport, and libraft always passes the same callback.
  static const auto connect = transport.connect;
  static raft_uv_connect_cb on_connected = nullptr;
  transport.connect = [](raft_uv_transport* self, raft_uv_connect* request, raft_id id, const char* address,
                         raft_uv_connect_cb callback) {
    on_connected = callback;
    return connect(self, request, id, address, [](raft_uv_connect* done, uv_stream_t* stream, int status) {
      if (status == 0) uv_tcp_nodelay(reinterpret_cast<uv_tcp_t*>(stream), 1);
      on_connected(done, stream, status);
    });
  };
}

/// Releases after 0.15 want a version.
template <class Transport>
void set_transport_version(Transport& transport) {
  if constexpr (requires { transport.version; }) transport.version = 1;
}

/// Its parent asks for a turn by sending a number of seconds. The result has no operations unless this member
/// led throughout. It lasts until its process is killed, and so closes nothing.
class BareMember {
 public:
  BareMember(Channel& parent, std::size_t entry_bytes)
      : parent_(parent),
        entry_bytes_(entry_bytes),
        orders_(loop_, parent.descriptor(), [this](net::Readiness) { begin_turn(); }),
        round_end_(loop_, [this] { go_on(); }) {
    // libuv made it non-blocking, but a channel reads each message to its end.
    check_call(fcntl(parent.descriptor(), F_SETFL, 0), "make a channel block");
  }

  void start(const std::filesystem::path& directory, const std::vector<std::string>& addresses,
             std::size_t index) {
    std::filesystem::create_directory(directory);
    set_transport_version(transport_);
    check(raft_uv_tcp_init(&transport_, loop_.get()));
    send_without_delay(transport_);
    check(raft_uv_init(&io_, loop_.get(), directory.c_str(), &transport_));
    raft_uv_set_connect_retry_delay(&io_, 50);
    check(raft_init(&raft_, &io_, &machine_, index + 1, addresses[index].c_str()));
    bootstrap(addresses);
    // By default it would stop for a snapshot every 1,024 entries. This trims as seldom as Perdure does.
    const auto entries = static_cast<unsigned>(replica::MemberOptions().log_bytes / entry_bytes_);
    raft_set_snapshot_threshold(&raft_, std::max(entries, 1024U));
    raft_set_snapshot_trailing(&raft_, std::max(entries, 2048U));
    check(raft_start(&raft_));
    for (Request& request : requests_) {
      request.data = this;
      idle_.push_back(&request);
    }
    orders_.watch({.can_read = true});
  }

  void run() { loop_.run(); }

 private:
  using Request = struct raft_apply;

  void check(int status) const {
    if (status != 0) throw std::runtime_error(fmt::format("{} {}", raft_strerror(status), raft_.errmsg));
  }

  void bootstrap(const std::vector<std::string>& addresses) {
    raft_configuration all{};
    raft_configuration_init(&all);
    for (std::size_t index = 0; index < addresses.size(); ++index) {
      check(raft_configuration_add(&all, index + 1, addresses[index].c_str(), RAFT_VOTER));
    }
    check(raft_bootstrap(&raft_, &all));
    raft_configuration_close(&all);
  }

  void begin_turn() {
    seconds_ = parent_.receive<double>();
    watch_.emplace();
    committed_ = 0;
    has_failed_ = false;
  }

  /// Replaces the entries that were committed in this round of the loop, or ends the turn.
  void go_on() {
    if (!watch_) return;
    const bool wants_more = committed_ == 0 || watch_->seconds() < seconds_;
    while (wants_more && !has_failed_ && !idle_.empty()) propose();
    if (idle_.size() < requests_.size()) return;
    TurnResult turn;
    turn.operations = turn.writes = has_failed_ ? 0 : committed_ * bare_operations_per_entry;
    turn.seconds = watch_->seconds();
    watch_.reset();
    parent_.send(turn);
  }

  void propose() {
    // libraft wants a multiple of 8 bytes, which 32 operations are.
    const raft_buffer entry{raft_malloc(entry_bytes_), entry_bytes_};
    if (entry.base != nullptr) std::memset(entry.base, static_cast<int>(committed_), entry.len);
    if (entry.base != nullptr && raft_apply(&raft_, idle_.back(), &entry, 1, on_applied) == 0) {
      idle_.pop_back();
    } else {
      raft_free(entry.base);
      has_failed_ = true;
    }
  }

  static void on_applied(Request* request, int status, void* /*result*/) {
    auto& self = *static_cast<BareMember*>(request->data);
    self.idle_.push_back(request);
    self.has_failed_ |= status != 0;
    ++self.committed_;
  }

  Channel& parent_;
  std::size_t entry_bytes_;
  net::Loop loop_;
  net::Watcher orders_;
  net::RoundEnd round_end_;
  raft_uv_transport transport_{};
  raft_io io_{};
  raft_fsm machine_ = idle_state_machine();
  struct raft raft_ = {};
  std::array<Request, bare_entries_in_flight> requests_{};
  std::vector<Request*> idle_;

  // Of the present turn.
  std::optional<Stopwatch> watch_;
  double seconds_ = 0;
  std::uint64_t committed_ = 0;
  bool has_failed_ = false;
};

class BareRaftLoad final : public System {
 public:
  BareRaftLoad(std::deque<Child>& members, std::size_t operation_bytes)
      : members_(members), operation_bytes_(operation_bytes) {
    for (const Child& member : members) ids_.push_back(member.id());
  }

  [[nodiscard]] std::string describe() const override {
    return fmt::format("libraft with TCP_NODELAY; {} entries of {} operations of {} bytes in flight",
                       bare_entries_in_flight, bare_operations_per_entry, operation_bytes_);
  }

  /// It stores nothing, and only waits for a leader.
  void load(std::uint64_t /*count*/) override { run({}); }

  /// A turn in which the leader changes does not count, and is taken again.
  TurnResult run(const Turn& turn) override {
    const double patience_seconds = reply_patience_seconds + turn.seconds;
    for (const Stopwatch watch; watch.seconds() < patience_seconds; sleep_seconds(0.02)) {
      if (ask_leader(0).operations == 0) {
        leader_ = (leader_ + 1) % members_.size();
        continue;
      }
      const TurnResult result = charge_turn(ids_, [&] { return ask_leader(turn.seconds); });
      if (result.operations > 0) return result;
    }
    throw std::runtime_error("no member leads for a whole turn");
  }

 private:
  TurnResult ask_leader(double seconds) {
    Channel& channel = members_[leader_].channel();
    channel.send(seconds);
    return channel.receive<TurnResult>();
  }

  std::deque<Child>& members_;
  std::size_t operation_bytes_;
  std::vector<pid_t> ids_;
  std::size_t leader_ = 0;
};

}  // namespace

BareRaftCluster::BareRaftCluster(const std::filesystem::path& directory, std::size_t operation_bytes)
    : operation_bytes_(operation_bytes), directory_(directory), ports_(cluster_size) {
  std::vector<std::string> addresses;
  addresses.reserve(cluster_size);
  for (const ReservedPort& port : ports_) addresses.push_back(address_of(port));
  for (std::size_t index = 0; index < cluster_size; ++index) {
    Child& child = members_.emplace_back("libraft", [&](Channel& parent) {
      std::signal(SIGPIPE, SIG_IGN);
      // Never destroyed, even if it fails to start: its loop would wait for libraft's handles.
      static std::optional<BareMember> member;
      member.emplace(parent, operation_bytes * bare_operations_per_entry);
      member->start(directory_.path() / std::to_string(index), addresses, index);
      parent.send(true);
      member->run();
    });
    child.channel().receive<bool>();
  }
}

std::unique_ptr<System> BareRaftCluster::make_load() {
  return std::make_unique<BareRaftLoad>(members_, operation_bytes_);
}

}  // namespace perdure::bench
