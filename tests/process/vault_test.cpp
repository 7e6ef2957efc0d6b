#include "process/store/vault.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>

#include "base/mapping.hpp"
#include "log/segment.hpp"
#include "medium/sim/memory_recorder.hpp"
#include "support/crash_states.hpp"
#include "support/long_run.hpp"
#include "support/temp_dir.hpp"

namespace perdure::testing {
namespace {

using process::page_size;
using process::Vault;

/// What a directory should give back.
struct VaultModel {
  /// The pages that are not all zeros.
  std::map<std::uint64_t, std::string> pages;
  /// Of a `Run`: they change its size.
  std::vector<std::string> command;
  std::vector<process::Range> regions;

  bool operator==(const VaultModel&) const = default;
};

VaultModel model_of(const Vault& vault) {
  VaultModel found;
  if (!vault.found()) return found;
  found.command = vault.found()->command;
  for (const process::Region& region : vault.found()->process.regions) found.regions.push_back(region.range);
  for (const std::uint64_t window : vault.windows()) {
    const Mapping memory(Vault::window_bytes);
    const std::uint64_t used_bytes = vault.read_window(window, memory.bytes());
    for (std::uint64_t at = 0; at < used_bytes; at += page_size) {
      const Bytes page = memory.bytes().subspan(at, page_size);
      if (!is_all_zero(page)) found.pages[window + at] = chars_of(page);
    }
  }
  return found;
}

/// Does to a vault what a process's checkpoints might, and the same to a model of it.
class VaultHistory {
 public:
  explicit VaultHistory(std::uint64_t seed) : random_(seed) {}

  [[nodiscard]] const std::vector<VaultModel>& models() const { return models_; }

  void step(Vault& vault) {
    VaultModel model = models_.back();
    process::Run run;
    // One place after another goes, and a new one takes its room.
    model.regions.clear();
    for (std::uint64_t place = models_.size() / 3; model.regions.size() < 3; ++place) {
      const std::uint64_t start = (place << 32U) + Vault::window_bytes - (place % 4 == 3 ? 2 * page_size : 0);
      model.regions.push_back({start, start + region_pages * page_size});
      run.process.regions.push_back({model.regions.back()});
    }
    model.pages.erase(model.pages.begin(), model.pages.lower_bound(model.regions.front().start));
    for (std::uint64_t left = below(7); left != 0; --left) change(vault, model);
    run.command = model.command = {std::to_string(models_.size()), noise(below(3) * below(700))};
    vault.commit(run);
    models_.push_back(std::move(model));
  }

 private:
  static constexpr std::uint64_t region_pages = 5;

  std::uint64_t below(std::uint64_t limit) { return random_() % limit; }

  std::string noise(std::uint64_t word_count) {
    std::string text;
    while (word_count-- != 0) text += chars_of(bytes_of(random_()));
    return text;
  }

  void change(Vault& vault, VaultModel& model) {
    const std::uint64_t start = model.regions[below(3)].start + below(region_pages - 1) * page_size;
    const std::uint64_t size_bytes = (1 + below(2)) * page_size;
    std::string content;
    const std::uint64_t kind = below(6);
    for (std::uint64_t page = start; page < start + size_bytes; page += page_size) {
      if (kind < 2 && below(4) != 0) {
        content += noise(page_size / word_bytes);
      } else {
        content += kind > 2 && model.pages.contains(page) ? model.pages[page] : std::string(page_size, '\0');
      }
    }
    if (kind < 2) {
      vault.write(start, bytes_of_text(content));
    } else if (kind == 2) {
      vault.clear({start, start + size_bytes});
    } else {
      for (std::uint64_t left = below(20); left != 0; --left) {
        content.replace(below(size_bytes / word_bytes) * word_bytes, word_bytes, noise(1));
      }
      vault.write_stack(start, bytes_of_text(content));
    }
    for (std::uint64_t at = 0; at < size_bytes; at += page_size) {
      model.pages[start + at] = content.substr(at, page_size);
      if (is_all_zero(bytes_of_text(model.pages[start + at]))) model.pages.erase(start + at);
    }
  }

  std::mt19937_64 random_;
  std::vector<VaultModel> models_{1};
};

class VaultTest : public ::testing::Test {
 protected:
  VaultModel open(const std::string& medium = "file") {
    vault_.reset();
    return model_of(vault_.emplace(directory_ / "run", Options::parse("fold_at=48KiB,medium=" + medium)));
  }

  TempDir directory_{"/dev/shm"};
  std::optional<Vault> vault_;
};

TEST_F(VaultTest, ItGivesBackTheLastCommitHoweverOftenItIsOpened) {
  VaultHistory history(1);
  open();
  for (int step = 1; step <= 300; ++step) {
    history.step(*vault_);
    if (step > 20 && step % 35 != 0) continue;
    if (step % 3 != 0) vault_->close(step % 3 == 1);
    ASSERT_TRUE(open() == history.models().back()) << step;
  }
  // It has had over a hundred windows, and at most five at once.
  EXPECT_LT(std::filesystem::file_size(directory_ / "run/image"), 48 * Vault::window_bytes);
}

TEST_F(VaultTest, NoPowerCutLosesACommitOrMixesTwo) {
  std::uint64_t states = 0;
  for (const char* const medium : {"sim", "sim-dax"}) {
    const auto recorder = sim::MemoryRecorder::start();
    VaultHistory history(2);
    for (int step = 0; step < 24; ++step) {
      if (step == 16) vault_->close(true);
      if (step % 8 == 0) {
        ASSERT_TRUE(open(medium) == history.models().back());
      }
      history.step(*vault_);
      recorder->acknowledge(history.models().size() - 1);
    }
    vault_.reset();
    ASSERT_FALSE(std::filesystem::exists(directory_ / "run" / log::Segment::name_of(1))) << "it never folded";
    const auto check = [&](std::uint64_t acknowledged) {
      const VaultModel found = open();
      vault_.reset();
      const auto models = std::span(history.models()).subspan(acknowledged);
      if (found == models[0] || (models.size() > 1 && found == models[1])) return;
      throw std::runtime_error("the vault is at no commit that it could be at");
    };
    sim::Trace trace = recorder->trace();
    const CrashVerdict verdict = judge_crash_states(trace, {is_long_run() ? 20'000U : 600U, 1}, check);
    EXPECT_EQ(verdict.wrong, std::nullopt) << medium;
    states += verdict.states;
    // Or the check could not fail.
    std::erase_if(trace.operations, [](const sim::Operation& operation) {
      return operation.site.find("writer.cpp") != std::string::npos;
    });
    EXPECT_NE(judge_crash_states(trace, {600, 1}, check).wrong, std::nullopt) << medium;
    vault_.reset();
    std::filesystem::remove_all(directory_ / "run");
  }
  EXPECT_GT(states, 600U);
  std::cout << states << " distinct states\n";
}

}  // namespace
}  // namespace perdure::testing
