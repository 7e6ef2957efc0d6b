// Cuts the power under a member: its identity, its batches, and the copy that replaces its heap.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <set>

#include "heap/replication.hpp"
#include "medium/sim/memory_recorder.hpp"
#include "replica/entries.hpp"
#include "replica/journals.hpp"
#include "replica/member/identity.hpp"
#include "support/crash_states.hpp"
#include "support/long_run.hpp"
#include "support/temp_dir.hpp"

namespace perdure::testing {
namespace {

class MemberPowerCuts : public ::testing::Test {
 protected:
  static constexpr std::uint64_t copied_position = 9;

  MemberPowerCuts() {
    log_.push_back(Entry::opening(1000));
    for (std::uint64_t first = 1; log_.size() < 13; first += 3) {
      log_.push_back(Entry::run({1, first, first}, {"a+x", "b+" + std::string(700, 'y'), "c+z"}));
    }
    Journals service;
    const auto machine = open_machine("model", service, "durability=none");
    for (const Entry& entry : log_) last_replies_ = run_next(*machine, entry);
    digest_ = digest_of(*machine);
  }

  void advance(replica::Machine& machine, std::uint64_t position) {
    while (machine.position() < position) run_next(machine, log_.at(machine.position()));
  }

  /// What is acknowledged is 1 once the identity is stored, and then 1 more than a snapshot's position.
  sim::Trace record() {
    Journals donor_service;
    const auto donor = open_machine(directory_ / "donor", donor_service);
    donor->found(cluster_);
    advance(*donor, copied_position);
    donor->sync();
    detail::HeapSource source(donor->path(), donor->options());

    const auto recorder = sim::MemoryRecorder::start();
    recorder->checkpoint_every(2);
    Journals service;
    const auto machine = open_machine(path_, service, "medium=sim,epoch=manual", 3, 1);
    const auto take_snapshot = [&] {
      machine->sync();
      recorder->acknowledge(1 + machine->durable_position());
    };
    replica::Identity{7, "journals", "127.0.0.1:1", cluster_}.store(*open_medium(path_, machine->options()));
    recorder->acknowledge(1);
    machine->found(cluster_);
    advance(*machine, 3);
    take_snapshot();
    advance(*machine, 6);
    detail::stage_replacement(
        path_, machine->options(), source.outline(), [&](std::uint64_t chunk, MutableBytes memory) {
          return static_cast<std::uint64_t>(std::ranges::copy(source.read_chunk(chunk), memory.begin()).out -
                                            memory.begin());
        });
    EXPECT_FALSE(machine->replace(cluster_, 6));
    EXPECT_TRUE(machine->replace(cluster_, copied_position - 1));
    recorder->acknowledge(1 + machine->durable_position());
    advance(*machine, 11);
    take_snapshot();
    advance(*machine, log_.size());
    machine->close();
    return recorder->trace();
  }

  /// Starts as a member does: the log goes on from its last snapshot, and the client retries.
  void restart(std::uint64_t acknowledged) {
    const auto require = [](bool holds, const char* problem) {
      if (!holds) throw std::runtime_error(problem);
    };
    Journals service;
    const auto machine = open_machine(path_, service, "epoch=manual");
    const std::optional<replica::Identity> identity =
        replica::Identity::load(*open_medium(path_, machine->options()));
    require(identity ? identity->id == 7 : acknowledged == 0, "the identity is lost");
    const std::uint64_t snapshot = std::max<std::uint64_t>(acknowledged, 1) - 1;
    require(machine->position() >= snapshot, "the heap is older than the snapshot");
    run_batch(*machine, std::span(log_).subspan(snapshot), snapshot + 1);
    require(run_next(*machine, log_.back()) == last_replies_, "a retry gets another reply");
    require(digest_of(*machine) == digest_, "an update is lost or doubled");
  }

  CrashVerdict judge(const sim::Trace& trace, const crashtest::ExplorationPlan& plan) {
    return judge_crash_states(trace, plan, [this](std::uint64_t acknowledged) { restart(acknowledged); });
  }

  TempDir directory_{"/dev/shm"};
  std::filesystem::path path_ = directory_ / "member";
  Uuid cluster_ = Uuid::generate();
  std::vector<Entry> log_;
  std::vector<Reply> last_replies_;
  std::uint64_t digest_ = 0;
};

TEST_F(MemberPowerCuts, EachUpdateTakesEffectOnce) {
  const CrashVerdict verdict = judge(record(), {is_long_run() ? 20'000U : 300U, 1});
  EXPECT_EQ(verdict.wrong, std::nullopt);
  EXPECT_GT(verdict.states, 150U);
  std::cout << verdict.states << " distinct states\n";
}

TEST_F(MemberPowerCuts, EachSyncOfTheIdentityAndOfTheReplacementIsNeeded) {
  const sim::Trace trace = record();
  std::set<std::string> sites;
  for (std::size_t step = 0; step < trace.operations.size(); ++step) {
    const sim::Operation& operation = trace.operations[step];
    const auto is_in = [&](const char* file) { return operation.site.find(file) != std::string::npos; };
    const bool is_ours = is_in("staging.cpp") || is_in("identity.cpp");
    if (!is_ours || !sites.insert(operation.site).second) continue;
    sim::Trace mutant = trace;
    mutant.operations.erase(mutant.operations.begin() + static_cast<std::ptrdiff_t>(step));
    EXPECT_NE(judge(mutant, {500, 1, step, step + 8}).wrong, std::nullopt) << operation.site;
  }
  EXPECT_EQ(sites.size(), 4U) << ::testing::PrintToString(sites);
}

}  // namespace
}  // namespace perdure::testing
