// Drives one real engine with messages written by hand, as its leaders would send them.

#include "replica/consensus/consensus.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "base/codec.hpp"
#include "base/threads.hpp"
#include "net/listener.hpp"
#include "replica/consensus/transport.hpp"
#include "support/addresses.hpp"
#include "support/temp_dir.hpp"

namespace perdure::testing {
namespace {

using replica::Seat;

struct RaftEntry {
  std::uint64_t term;
  std::string bytes = "12345678";
  std::uint32_t type = RAFT_COMMAND;
};

std::string framed(std::uint64_t type, const Encoder& header, std::string_view payload = {}) {
  Encoder message;
  message.word(type);
  message.word(header.bytes().size());
  message.raw(header.bytes());
  return std::string(chars_of(message.bytes())).append(payload);
}

std::string append_entries(std::uint64_t term, std::uint64_t previous_index, std::uint64_t previous_term,
                           std::uint64_t committed, const std::vector<RaftEntry>& entries) {
  Encoder header;
  std::string payload;
  for (const std::uint64_t word : {term, previous_index, previous_term, committed, entries.size()})
    header.word(word);
  for (const RaftEntry& entry : entries) {
    header.word(entry.term);
    header.word(entry.type | entry.bytes.size() << 32);
    payload += entry.bytes;
  }
  header.word(0);
  return framed(replica::append_entries_type, header, payload);
}

std::string members_text(const std::vector<Seat>& seats) {
  std::string text = "\1";
  text += chars_of(bytes_of(seats.size()));
  for (const Seat& seat : seats)
    text.append(chars_of(bytes_of(seat.id))).append(replica::engine_address(seat)).append("\0\1", 2);
  text.resize(align_up(text.size(), word_bytes));
  return text;
}

std::string install_snapshot(std::uint64_t term, std::uint64_t index, std::uint64_t position,
                             const std::vector<Seat>& seats) {
  Encoder header;
  const std::string members = members_text(seats);
  for (const std::uint64_t word : {term, index, term, std::uint64_t{1}, members.size()}) header.word(word);
  header.raw(bytes_of_text(members));
  header.word(16);
  header.word(0);
  return framed(replica::install_snapshot_type, header,
                "PDRSNAP1" + std::string(chars_of(bytes_of(position))));
}

/// Member 1 of three, which never times out. The test plays both others.
class FollowerTest : public ::testing::Test, replica::Consensus::Host {
 protected:
  FollowerTest() {
    for (const std::string& address : free_addresses(3)) {
      seats_.push_back({seats_.size() + 1, address, true});
      listeners_.push_back(std::move(net::Listener::bind_tcp({&address, 1}, 0).front()));
      listeners_.back().listen(8);
    }
    std::filesystem::create_directory(directory_ / "raft");
    open(true);
  }

  void open(bool is_new) {
    consensus_.reset();
    peers_.clear();
    is_restart_wanted_ = false;
    consensus_ = std::make_unique<replica::Consensus>(
        loop_, static_cast<Host&>(*this),
        replica::Consensus::Settings{seats_[0], directory_ / "raft", std::chrono::minutes(1), 16 * kib});
    if (is_new) consensus_->found(seats_);
    consensus_->start(durable_);
  }

  bool run_until(const std::function<bool()>& holds,
                 std::chrono::milliseconds patience = std::chrono::seconds(30)) {
    const Clock::time_point deadline = Clock::now() + patience;
    net::Timer timer(loop_, [&] { loop_.stop(); });
    while (!holds()) {
      if (Clock::now() > deadline) return false;
      timer.start(std::chrono::milliseconds(1));
      loop_.run();
    }
    return true;
  }

  void send(replica::MemberId sender, std::string_view message) {
    std::optional<net::Socket>& socket = peers_[sender].out;
    if (!socket) {
      socket = connect(seats_[0]);
      ASSERT_TRUE(run_until([&] {
        std::optional<net::Socket> accepted = listeners_[0].accept();
        if (accepted) consensus_->adopt(seats_.at(sender - 1), *std::move(accepted));
        return accepted.has_value();
      }));
    }
    ASSERT_TRUE(run_until([&] {
      message.remove_prefix(socket->send(message).size_bytes);
      return message.empty();
    }));
  }

  /// The index that the next reply to `leader` vouches for.
  std::uint64_t await_match(replica::MemberId leader) {
    Peer& peer = peers_[leader];
    const auto word = [&](std::size_t place) {
      return load_unaligned<std::uint64_t>(peer.received.data() + 8 * place);
    };
    const bool has_come = run_until([&] {
      if (!peer.in) peer.in = listeners_.at(leader - 1).accept();
      std::array<char, 256> buffer{};
      if (peer.in) peer.received.append(buffer.data(), peer.in->receive(buffer).size_bytes);
      return peer.received.size() >= 16 && peer.received.size() >= 16 + word(1);
    });
    if (!has_come || word(3) != 0) throw std::runtime_error("the message was not accepted");
    const std::uint64_t index = word(4);
    peer.received.erase(0, 16 + word(1));
    return index;
  }

  bool is_dropped(replica::MemberId sender) {
    const std::optional<net::Socket> socket = std::exchange(peers_[sender].out, std::nullopt);
    std::array<char, 1> buffer{};
    return socket && run_until([&] { return socket->receive(buffer).has_ended; });
  }

  [[nodiscard]] bool has_stored_snapshot() const {
    return std::ranges::any_of(
        std::filesystem::directory_iterator(directory_ / "raft"),
        [](const auto& file) { return file.path().filename().string().starts_with("snapshot"); });
  }

  /// Commits enough for a snapshot, as member 2 in term 2. The log then ends at index 41.
  void fill_log() {
    send(2, append_entries(2, 1, 1, 41, std::vector<RaftEntry>(40, {2, std::string(kib, 'x')})));
    EXPECT_EQ(await_match(2), 41U);
  }

  void apply(std::uint64_t position, Bytes /*entry*/) override { applied_ = position; }
  bool is_durable(std::uint64_t position) override { return (wanted_ = position) <= durable_; }
  void on_behind(replica::MemberId /*leader*/, std::uint64_t position) override { behind_ = position; }
  void on_change() override {}
  void on_failure(std::exception_ptr /*failure*/) override { ADD_FAILURE() << "the engine has failed"; }
  void on_restart_wanted() override { is_restart_wanted_ = true; }
  net::Socket connect(const Seat& seat) override {
    return net::Socket::connect(net::Address::resolve(seat.address, 0), std::chrono::seconds(30));
  }

  struct Peer {
    std::optional<net::Socket> out;
    std::optional<net::Socket> in;
    std::string received;
  };

  TempDir directory_;
  std::vector<Seat> seats_;
  std::vector<net::Listener> listeners_;
  std::map<replica::MemberId, Peer> peers_;
  std::uint64_t applied_ = 0;
  std::uint64_t durable_ = 0;
  std::uint64_t wanted_ = 0;
  std::uint64_t behind_ = 0;
  bool is_restart_wanted_ = false;
  net::Loop loop_;
  std::unique_ptr<replica::Consensus> consensus_;
};

TEST_F(FollowerTest, EntriesOfAnEarlierLeaderDoNotCountAsTheNewOnes) {
  send(2, append_entries(2, 1, 1, 1, {{2}, {2}, {2}}));
  EXPECT_EQ(await_match(2), 4U);
  // Member 3 has only the first of them.
  send(3, append_entries(3, 2, 2, 1, {}));
  EXPECT_EQ(await_match(3), 2U);
  send(3, append_entries(3, 2, 2, 3, {{3}}));
  EXPECT_EQ(await_match(3), 3U);
  EXPECT_EQ(applied_, 2U);
}

TEST_F(FollowerTest, ItsOwnSnapshotWaitsForTheHeap) {
  fill_log();
  EXPECT_EQ(wanted_, 40U);
  durable_ = 39;
  consensus_->resume();
  EXPECT_FALSE(run_until([&] { return has_stored_snapshot(); }, std::chrono::milliseconds(100)));
  durable_ = 40;
  consensus_->resume();
  EXPECT_TRUE(run_until([&] { return has_stored_snapshot(); }));
}

TEST_F(FollowerTest, TheLeadersSnapshotIsNotTakenBeforeTheHeapHasIt) {
  send(2, install_snapshot(2, 100, 90, seats_));
  ASSERT_TRUE(run_until([&] { return behind_ == 90; }));
  EXPECT_FALSE(run_until([&] { return has_stored_snapshot(); }, std::chrono::milliseconds(100)));
  durable_ = 95;
  consensus_->resume();
  EXPECT_EQ(await_match(2), 100U);
  send(2, append_entries(2, 100, 2, 101, {{2}}));
  EXPECT_EQ(await_match(2), 101U);
  EXPECT_EQ(applied_, 91U);
}

TEST_F(FollowerTest, AChangeOfMembersIsUndoneAfterTheLogWasTrimmed) {
  durable_ = 40;
  fill_log();
  const std::vector<Seat> fewer = {seats_[0], seats_[1]};
  ASSERT_TRUE(run_until([&] { return has_stored_snapshot(); }));
  run_until([] { return false; }, std::chrono::milliseconds(100));
  send(2, append_entries(2, 41, 2, 41, {{2, members_text(fewer), RAFT_CHANGE}}));
  EXPECT_EQ(await_match(2), 42U);
  EXPECT_EQ(consensus_->seats(), fewer);
  for (int restarts = 0; restarts < 2; ++restarts) {
    send(3, append_entries(3, 41, 2, 41, {{3}}));
    ASSERT_TRUE(run_until([&] { return is_restart_wanted_; }));
    open(false);
  }
  EXPECT_EQ(consensus_->seats(), seats_);
  send(3, append_entries(3, 42, 3, 42, {}));
  EXPECT_EQ(await_match(3), 42U);
}

TEST_F(FollowerTest, MalformedMessagesEndTheirConnection) {
  const auto with_word = [](std::string message, std::size_t place, std::uint64_t word) {
    store_unaligned(message.data() + 8 * place, word);
    return message;
  };
  const std::string entries = append_entries(2, 1, 1, 1, {{2}});
  const std::string snapshot = install_snapshot(2, 100, 90, seats_);
  for (const std::string& message :
       {with_word(entries, 0, 9), with_word(entries, 1, 8), with_word(entries, 1, gib),
        with_word(entries, 6, 1'000'000), with_word(entries, 8, RAFT_COMMAND | 3ULL << 32),
        with_word(entries, 8, 7 | 8ULL << 32), with_word(snapshot, 6, gib),
        with_word(snapshot, 7, 0xffffff01), with_word(snapshot, snapshot.size() / 8 - 4, gib)}) {
    send(2, message);
    ASSERT_TRUE(is_dropped(2));
  }
  send(2, entries);
  EXPECT_EQ(await_match(2), 2U);
}

}  // namespace
}  // namespace perdure::testing
