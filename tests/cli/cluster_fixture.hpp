#pragma once

#include <nlohmann/json.hpp>

#include <chrono>
#include <optional>

#include "fixture.hpp"
#include "support/addresses.hpp"
#include "support/cluster_processes.hpp"
#include "support/eventually.hpp"

namespace perdure::testing {

/// Runs `perdure cluster` on member processes.
class ClusterCommandTest : public CommandTest {
 protected:
  using Words = std::vector<std::string>;

  /// Returns the leader. Unasked elections are rare with the default timeout.
  std::size_t found(std::size_t count, const Words& flags = {}) {
    members_.emplace(count, ClusterProcesses::member_command("map", flags));
    members_->start_all();
    return members_->wait_for_all();
  }

  [[nodiscard]] const std::string& address(std::size_t index) const { return members_->place(index).address; }
  [[nodiscard]] std::string heap(std::size_t index) const { return members_->place(index).heap; }

  ProcessResult cluster(Words words, const std::string& timeout = "60s",
                        const std::string& input = "") const {
    words.insert(words.begin() + 1, {"--peers", members_->peers(), "--timeout", timeout});
    words.insert(words.begin(), "cluster");
    return perdure(words, input);
  }

  /// Repeats a command until its result is the expected one, since an election can change any single answer.
  ProcessResult expect_soon(const Words& words, const ::testing::Matcher<ProcessResult>& expected) const {
    ProcessResult result;
    if (!eventually([&] { return expected.Matches(result = cluster(words)); }, long_pause)) {
      EXPECT_THAT(result, expected);
    }
    return result;
  }

  /// The members that `status --json` lists, by address.
  [[nodiscard]] std::map<std::string, nlohmann::json> listed() const {
    const ProcessResult status = expect_soon({"status", "--json"}, succeeds());
    std::map<std::string, nlohmann::json> rows;
    const nlohmann::json report = nlohmann::json::parse(status.out);
    for (const nlohmann::json& row : report.at("members")) rows[row.at("address")] = row;
    return rows;
  }

  [[nodiscard]] std::string id(std::size_t index) const { return listed().at(address(index)).at("id"); }

  std::optional<ClusterProcesses> members_;
};

}  // namespace perdure::testing
