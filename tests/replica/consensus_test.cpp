// Drives one real engine with messages written by hand, as its leaders would send them.

#include "replica/consensus/consensus.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "base/codec.hpp"
#include "base/threads.hpp"
#include "net/listener.hpp"
#include "replica/consensus/members.hpp"
#include "replica/storage/entry_log.hpp"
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

std::string message_of(int type, std::initializer_list<std::uint64_t> words) {
  Encoder header;
  for (const std::uint64_t word : words) header.word(word);
  return framed(type, header);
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
    text.append(chars_of(bytes_of(seat.id)))
        .append(replica::engine_address(seat))
        .append(seat.is_voter ? "\0\1" : "\0\2", 2);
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
class EngineTest : public ::testing::Test, replica::Consensus::Host {
 protected:
  EngineTest() {
    for (const std::string& address : free_addresses(3)) {
      seats_.push_back({seats_.size() + 1, address, true});
      listeners_.push_back(std::move(net::Listener::bind_tcp({&address, 1}, 0).front()));
      listeners_.back().listen(8);
    }
    replica::EntryLog::create(*medium_, {});
    open(true);
  }

  void open(bool is_new) {
    consensus_.reset();
    peers_.clear();
    is_restart_wanted_ = false;
    consensus_ = std::make_unique<replica::Consensus>(
        loop_, static_cast<Host&>(*this),
        replica::Consensus::Settings{seats_[0], *medium_, {}, election_timeout_, 16 * kib});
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
        if (!accepted) return false;
        consensus_->adopt(seats_.at(sender - 1), *std::move(accepted));
        return true;
      }));
    }
    ASSERT_TRUE(run_until([&] {
      message.remove_prefix(socket->send(message).size_bytes);
      return message.empty();
    }));
  }

  /// The words of the header of the next message of this type to `receiver`.
  std::vector<std::uint64_t> await_message(replica::MemberId receiver, int type) {
    Peer& peer = peers_[receiver];
    std::vector<std::uint64_t> words;
    const bool has_come = run_until([&] {
      if (!peer.in) peer.in = listeners_.at(receiver - 1).accept();
      std::array<char, 4096> buffer{};
      if (peer.in) peer.received.append(buffer.data(), peer.in->receive(buffer).size_bytes);
      try {
        Decoder in(bytes_of_text(peer.received), "a message");
        const int found = static_cast<std::uint8_t>(in.word());
        words.resize(in.word() / word_bytes);
        for (std::uint64_t& word : words) word = in.word();
        const std::uint64_t entries = found == replica::append_entries_type ? words.at(4) : 0;
        for (std::uint64_t entry = 0; entry < entries; ++entry) in.raw(words.at(6 + 2 * entry) >> 32U);
        peer.received = std::string(chars_of(in.rest()));
        return found == type;
      } catch (const Error&) {
        return false;  // More of it is to come.
      }
    });
    if (!has_come) throw std::runtime_error("no such message came");
    return words;
  }

  /// The index that the next reply to `leader` vouches for.
  std::uint64_t await_match(replica::MemberId leader) {
    const std::vector<std::uint64_t> reply = await_message(leader, replica::append_result_type);
    if (reply.at(1) != 0) throw std::runtime_error("the message was not accepted");
    return reply.at(2);
  }

  /// It has an uncommitted entry of term 2 at index 2, stands in term 3, and hears `more` with the vote.
  void elect(const std::string& more) {
    send(2, append_entries(2, 1, 1, 1, {{2}}));
    EXPECT_EQ(await_match(2), 2U);
    send(2, message_of(replica::timeout_now_type, {2, 2, 2}));
    await_message(2, replica::request_vote_type);
    send(2, message_of(replica::vote_result_type, {3, 1, 0}) + more);
    ASSERT_TRUE(run_until([&] { return consensus_->is_leader(); }));
  }

  bool is_dropped(replica::MemberId sender) {
    const std::optional<net::Socket> socket = std::exchange(peers_[sender].out, std::nullopt);
    std::array<char, 1> buffer{};
    return socket && run_until([&] { return socket->receive(buffer).has_ended; });
  }

  [[nodiscard]] bool has_stored_snapshot() const {
    const auto anchor =
        log::AnchorFile(medium_->open(log::AnchorFile::name, Access::read), {}, Access::read).read().anchor;
    bool is_found = false;
    // Only a snapshot names a member without its id before the address.
    log::scan(log::View::open(*medium_, {}, anchor, Access::read), std::nullopt,
              [&](const log::Record& record) {
                const std::string_view payload = chars_of(record.payload);
                const std::size_t place = payload.find(seats_[0].address);
                is_found = is_found || (place != std::string_view::npos && payload[place - 1] != '@');
              });
    return is_found;
  }

  /// Commits enough for a snapshot, as member 2 in term 2. The log then ends at index 41.
  void fill_log() {
    send(2, append_entries(2, 1, 1, 41, std::vector<RaftEntry>(40, {2, std::string(kib, 'x')})));
    EXPECT_EQ(await_match(2), 41U);
  }

  void apply(std::uint64_t position, Bytes /*entry*/) override { applied_ = position; }
  bool is_durable(std::uint64_t position) override { return (wanted_ = position) <= durable_; }
  void on_behind(replica::MemberId /*leader*/, std::uint64_t position) override { behind_ = position; }
  void on_change() override {
    replica::Proposal first;
    first.append(bytes_of_text("an entry"));
    consensus_->propose(std::move(first));
  }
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
  std::unique_ptr<Medium> medium_ = open_medium(directory_ / "raft", {});
  std::chrono::milliseconds election_timeout_ = std::chrono::minutes(1);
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

TEST_F(EngineTest, EntriesOfAnEarlierLeaderDoNotCountAsTheNewOnes) {
  send(2, append_entries(2, 1, 1, 1, {{2}, {2}, {2}}));
  EXPECT_EQ(await_match(2), 4U);
  // Member 3 has only the first of them.
  send(3, append_entries(3, 2, 2, 1, {}));
  EXPECT_EQ(await_match(3), 2U);
  send(3, append_entries(3, 2, 2, 3, {{3}}));
  EXPECT_EQ(await_match(3), 3U);
  EXPECT_EQ(applied_, 2U);
}

TEST_F(EngineTest, ItsOwnSnapshotWaitsForTheHeap) {
  fill_log();
  EXPECT_EQ(wanted_, 40U);
  durable_ = 39;
  consensus_->resume();
  EXPECT_FALSE(run_until([&] { return has_stored_snapshot(); }, std::chrono::milliseconds(100)));
  durable_ = 40;
  consensus_->resume();
  EXPECT_TRUE(run_until([&] { return has_stored_snapshot(); }));
}

TEST_F(EngineTest, TheLeadersSnapshotIsNotTakenBeforeTheHeapHasIt) {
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

TEST_F(EngineTest, AChangeOfMembersIsUndoneAfterTheLogWasTrimmed) {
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

TEST_F(EngineTest, ASnapshotSettlesAChangeThatWasUnderWay) {
  send(2, append_entries(2, 1, 1, 1, {{2, members_text({seats_[0], seats_[1]}), RAFT_CHANGE}}));
  EXPECT_EQ(await_match(2), 2U);
  durable_ = 90;
  send(2, install_snapshot(2, 100, 90, seats_));
  ASSERT_TRUE(run_until([&] { return is_restart_wanted_; }));
  open(false);
  EXPECT_EQ(consensus_->seats(), seats_);
  EXPECT_EQ(consensus_->snapshot_position(), 90U);
}

TEST_F(EngineTest, AProbeOfWhatItHasTrimmedTellsTheLeaderWhereToGoOn) {
  durable_ = 40;
  fill_log();
  ASSERT_TRUE(run_until([&] { return has_stored_snapshot(); }));
  open(false);
  send(3, append_entries(3, 5, 2, 5, {}));
  EXPECT_EQ(await_match(3), 41U);
}

TEST_F(EngineTest, ASnapshotReplacesEntriesOfALaterTermThatLost) {
  send(2, append_entries(3, 1, 1, 1, {{3}, {3}, {3}}));
  EXPECT_EQ(await_match(2), 4U);
  durable_ = 2;
  // From the leader of term 4, whose third entry is of term 2.
  std::string snapshot = install_snapshot(2, 3, 2, seats_);
  store_unaligned(snapshot.data() + 2 * word_bytes, std::uint64_t{4});
  send(3, snapshot);
  ASSERT_TRUE(run_until([&] { return is_restart_wanted_; }));
  open(false);
  send(3, append_entries(4, 3, 2, 4, {{4}}));
  EXPECT_EQ(await_match(3), 4U);
  EXPECT_EQ(applied_, 3U);
}

TEST_F(EngineTest, ALeaderCommitsAnEarlierTermsEntryOnlyWithOneOfItsOwn) {
  elect(message_of(replica::append_result_type, {3, 0, 2}));
  EXPECT_FALSE(run_until([&] { return applied_ != 0; }, std::chrono::milliseconds(100)));
  send(2, message_of(replica::append_result_type, {3, 0, 3}));
  EXPECT_TRUE(run_until([&] { return applied_ == 2; }));
}

TEST_F(EngineTest, ALeaderThatHandsOverVotesOnceInATerm) {
  elect(message_of(replica::append_result_type, {3, 0, 3}));
  ASSERT_TRUE(run_until([&] { return consensus_->is_settled(); }));
  consensus_->transfer(2);
  constexpr std::uint64_t disrupts = 1;
  send(3, message_of(replica::request_vote_type, {4, 3, 3, 3, disrupts}));
  EXPECT_EQ(await_message(3, replica::vote_result_type).at(1), 1U);
  send(2, message_of(replica::request_vote_type, {4, 2, 3, 3, disrupts}) +
              message_of(replica::request_vote_type, {5, 2, 3, 3, disrupts}));
  const std::vector<std::uint64_t> vote = await_message(2, replica::vote_result_type);
  EXPECT_THAT(std::span(vote).first(2), ::testing::ElementsAre(5, 1));
}

TEST_F(EngineTest, AMemberVotesBeforeItHasHeardOfItsPromotion) {
  std::vector<Seat> seats = seats_;
  seats[0].is_voter = false;
  send(2, append_entries(2, 1, 1, 2, {{2, members_text(seats), RAFT_CHANGE}}));
  EXPECT_EQ(await_match(2), 2U);
  election_timeout_ = std::chrono::milliseconds(20);
  open(false);
  send(2, append_entries(2, 2, 2, 2, {}));
  EXPECT_EQ(await_match(2), 2U);
  run_until([] { return false; }, 2 * election_timeout_);
  send(2, message_of(replica::request_vote_type, {3, 2, 3, 2, 0}));
  EXPECT_EQ(await_message(2, replica::vote_result_type).at(1), 1U);
  EXPECT_EQ(consensus_->seats(), seats);
}

TEST_F(EngineTest, MalformedMessagesEndTheirConnection) {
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
