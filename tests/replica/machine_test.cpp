#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>
#include <set>
#include <thread>

#include "replica/entries.hpp"
#include "replica/journals.hpp"
#include "replica/local_cluster.hpp"
#include "support/errors.hpp"
#include "support/eventually.hpp"

namespace perdure::testing {
namespace {

using replica::Outcome;
using ::testing::ElementsAre;

Reply done(std::string text) { return {Outcome::done, std::move(text)}; }

class MachineTest : public ::testing::Test {
 protected:
  std::vector<Reply> run(const Entry& entry) { return run_next(*machine_, entry); }

  TempDir directory_;
  Journals service_;
  std::unique_ptr<replica::Machine> machine_ = open_machine(directory_ / "heap", service_);
};

TEST_F(MachineTest, ARetryGetsItsFirstReplyEvenAfterARestart) {
  run(Entry::opening(1000));
  EXPECT_THAT(run(Entry::run({1, 1, 1}, {"a+x", "a?", "a+y"})),
              ElementsAre(done("1"), Reply(Outcome::refused, "no questions, please"), done("2")));
  machine_.reset();
  machine_ = open_machine(directory_ / "heap", service_);
  EXPECT_THAT(run(Entry::run({1, 2, 2}, {"a?", "a+y", "a+z"})),
              ElementsAre(Reply(Outcome::refused, "no questions, please"), done("2"), done("3")));
}

TEST_F(MachineTest, UpdatesRunInTheirOrderOrNotAtAll) {
  run(Entry::opening(1000));
  EXPECT_THAT(run(Entry::run({1, 1, 2}, {"a+second"})), ElementsAre(Reply(Outcome::again, "")));
  // The client gives the first up, and that comes late.
  EXPECT_THAT(run(Entry::run({1, 2, 2}, {"a+second"})), ElementsAre(done("6")));
  EXPECT_THAT(run(Entry::run({1, 1, 1}, {"a+first", "a+second"})),
              ElementsAre(Reply(Outcome::expired, ""), done("6")));
}

TEST_F(MachineTest, ASessionEndsByTheLogsClockAndIsThenErased) {
  run(Entry::opening(1000, 5000));
  EXPECT_THAT(run(Entry::run({1, 1, 1}, {"a+x"}, 5999)), ElementsAre(done("1")));
  EXPECT_THAT(run(Entry::run({1, 1, 1}, {"a+x"}, 6998)), ElementsAre(done("1")));
  run(Entry::opening(1000, 7998));
  // A new leader's slower clock does not bring it back.
  EXPECT_THAT(run(Entry::run({1, 1, 1}, {"a+x"}, 7000)), ElementsAre(Reply(Outcome::expired, "")));
  run(Entry::opening(1000, 7998, 2));
  EXPECT_THAT(run(Entry::run({2, 1, 1}, {"a+x"})), ElementsAre(Reply(Outcome::expired, "")));
  EXPECT_TRUE(eventually([&] { return digest_of(*machine_) != 0 && machine_->session_count() == 1; }));
}

TEST_F(MachineTest, AnEntryOfALaterVersionOrOutOfTurnStopsIt) {
  const Entry entry = Entry::digest();
  EXPECT_THAT([&] { run_batch(*machine_, {&entry, 1}, 2); },
              fails_with(ErrorCode::damaged, "the log goes on at 2"));
  machine_.reset();
  machine_ = open_machine(directory_ / "heap", service_);
  const replica::EntryHeader later = {.version = 2};
  const replica::Job job = {1, bytes_of(later)};
  replica::Results results;
  EXPECT_THAT([&] { machine_->run({&job, 1}, results); },
              fails_with(ErrorCode::unsupported, "has version 2"));
}

class Echoes : public Journals {
  void update(const replica::Request& request, std::string& reply) override {
    reply.assign(std::stoul(std::string(request.bytes)), 'x');
  }
};

TEST(MachineLimits, OnlySoManyBytesOfRepliesAreKept) {
  const TempDir directory;
  Echoes service;
  const auto machine = open_machine(directory / "heap", service, "durability=none");
  run_next(*machine, Entry::opening(1000));
  const std::string largest = std::to_string(replica::max_reply_bytes);
  const Entry entry = Entry::run({1, 1, 1}, {largest, largest, std::to_string(replica::max_reply_bytes + 1)});
  const auto outcomes = [&] {
    std::vector<Outcome> found;
    for (const Reply& reply : run_next(*machine, entry)) found.push_back(reply.first);
    return found;
  };
  EXPECT_THAT(outcomes(), ElementsAre(Outcome::done, Outcome::done, Outcome::refused));
  EXPECT_THAT(outcomes(), ElementsAre(Outcome::expired, Outcome::done, Outcome::refused));
}

/// Notes how many replies are in memory together.
class ReplyCounter : public Journals {
 public:
  void update(const replica::Request& /*request*/, std::string& reply) override { places.insert(&reply); }

  std::set<const std::string*> places;
};

TEST(MachineLimits, TheRepliesToALongTailAreNotAllHeldAtOnce) {
  ReplyCounter service;
  const auto machine = open_machine("heap", service, "durability=none");
  std::vector<Entry> log = {Entry::opening(1000)};
  for (std::uint64_t number = 1; number <= 3000; ++number)
    log.push_back(Entry::run({1, number, number}, {"a"}));
  EXPECT_EQ(replies_of(run_batch(*machine, log, 1)).size(), 3000U);
  EXPECT_LE(service.places.size(), 64U);
}

/// Three clients that pipeline, lose replies, retry and give up.
std::vector<Entry> random_log(std::mt19937_64& random, std::size_t& update_count) {
  std::vector<Entry> log(3, Entry::opening(1000));
  std::array<std::uint64_t, 3> answered = {1, 1, 1};
  std::array<std::uint64_t, 3> sent = {1, 1, 1};
  while (log.size() < 120) {
    const std::size_t client = random() % 3;
    answered.at(client) += random() % (sent.at(client) - answered.at(client) + 1);
    const std::uint64_t first = random() % 3 == 0 ? answered.at(client) : sent.at(client);
    const std::uint64_t end = first + 1 + random() % 5;
    std::vector<std::string> updates;
    for (std::uint64_t number = first; number < end; ++number) {
      updates.push_back({static_cast<char>('a' + number % 4), '+', static_cast<char>('0' + client)});
    }
    sent.at(client) = std::max(sent.at(client), end);
    log.push_back(Entry::run({client + 1, answered.at(client), first}, updates));
    if (random() % 8 == 0) log.push_back(Entry(log.at(3 + random() % (log.size() - 3))));
  }
  update_count = sent[0] + sent[1] + sent[2] - 3;
  return log;
}

TEST(MachineProperty, BatchesWorkersAndReplaysChangeNeitherRepliesNorContents) {
  for (std::uint64_t seed = 1; seed <= 20; ++seed) {
    std::mt19937_64 random(seed);
    std::size_t update_count = 0;
    const std::vector<Entry> log = random_log(random, update_count);
    Journals plain_service;
    Journals service;
    const auto plain = open_machine("plain", plain_service, "durability=none");
    const auto machine = open_machine("other", service, "durability=none", 3, seed);
    std::vector<Reply> expected;
    std::vector<Reply> found;
    for (const Entry& entry : log) std::ranges::copy(run_next(*plain, entry), std::back_inserter(expected));
    while (machine->position() < log.size()) {
      const std::size_t first = machine->position() - random() % (machine->position() + 1) % 4;
      const std::size_t count = std::min<std::size_t>(random() % 16, log.size() - first);
      const replica::Results results = run_batch(*machine, std::span(log).subspan(first, count), first + 1);
      std::ranges::copy(replies_of(results), std::back_inserter(found));
    }
    ASSERT_EQ(found, expected) << "seed " << seed;
    ASSERT_EQ(machine->tally().requests, update_count);
    ASSERT_EQ(digest_of(*machine), digest_of(*plain));
  }
}

/// Requests are digits, and commute unless they are neighbours or equal, which is not transitive.
class Neighbours : public Journals {
 public:
  explicit Neighbours(replica::Commuting how) : how_(how) {}
  [[nodiscard]] replica::Commuting commuting() const override { return how_; }
  [[nodiscard]] bool commutes(std::string_view earlier, std::string_view later) const override {
    return std::abs(earlier.at(0) - later.at(0)) > 1;
  }
  void footprint(std::string_view request, replica::Footprint& keys) const override {
    const auto digit = static_cast<std::uint64_t>(static_cast<unsigned char>(request.at(0)));
    keys.changes(digit);
    keys.reads(digit - 1);
    keys.reads(digit + 1);
  }

 private:
  replica::Commuting how_;
};

TEST(ScheduleProperty, RequestsThatDoNotCommuteKeepTheirOrder) {
  constexpr std::string_view digits = "0123456789";
  std::mt19937_64 random(1);
  replica::Schedule schedule;
  for (const auto how :
       {replica::Commuting::by_keys, replica::Commuting::by_predicate, replica::Commuting::never}) {
    const Neighbours service(how);
    std::vector<replica::Operation> operations(300);
    // The empty ones make the service throw.
    for (replica::Operation& operation : operations)
      operation.request = {digits.substr(random() % 11, 1), {}, 1};
    schedule.plan(service, operations);
    std::map<std::uint32_t, std::size_t> wave_of;
    for (std::size_t wave = 0; wave < schedule.wave_count(); ++wave) {
      for (const std::uint32_t place : schedule.wave(wave)) ASSERT_TRUE(wave_of.emplace(place, wave).second);
    }
    ASSERT_EQ(wave_of.size(), operations.size());
    for (std::uint32_t later = 0; later < operations.size(); ++later) {
      for (std::uint32_t earlier = 0; earlier < later; ++earlier) {
        const std::string_view first = operations[earlier].request.bytes;
        const std::string_view second = operations[later].request.bytes;
        if (!first.empty() && !second.empty() && service.commutes(first, second)) continue;
        ASSERT_LT(wave_of[earlier], wave_of[later]);
      }
    }
    EXPECT_EQ(schedule.wave_count() == operations.size(), how == replica::Commuting::never);
  }
}

/// No update ends until three have begun.
class Meetings : public Journals {
  void update(const replica::Request& request, std::string& reply) override {
    ++begun_;
    reply = eventually([&] { return begun_ >= 3; }) ? "met " : "alone ";
    std::string length;
    Journals::update(request, length);
    reply += length;
  }

  std::atomic<int> begun_ = 0;
};

TEST(MachineWorkers, CommutingUpdatesRunAtOnce) {
  const TempDir directory;
  Meetings service;
  const auto machine = open_machine(directory / "heap", service, "epoch=1ms", 3);
  run_next(*machine, Entry::opening(1000));
  EXPECT_THAT(run_next(*machine, Entry::run({1, 1, 1}, {"a+x", "a+y", "b+x", "c+x"})),
              ElementsAre(done("met 1"), done("met 2"), done("met 1"), done("met 1")));
  EXPECT_EQ(machine->tally().concurrent_requests, 3U);
}

}  // namespace
}  // namespace perdure::testing
