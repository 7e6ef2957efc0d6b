#pragma once

#include <perdure/replica.hpp>

#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "support/temp_dir.hpp"

namespace perdure::testing {

/// Members that run inside this process, so their heaps may hold only containers if one is to be copied.
/// If the test fails, their logs are shown.
class LocalCluster {
 public:
  using MakeService = std::function<std::unique_ptr<replica::Service>()>;

  /// Starts `count` founders. `options` are as `MemberOptions::set` takes them.
  LocalCluster(std::size_t count, MakeService make_service, std::string options = {});
  LocalCluster(const LocalCluster&) = delete;
  LocalCluster& operator=(const LocalCluster&) = delete;
  ~LocalCluster();

  /// Gives a further member an address and a directory, and returns its place. It is not started.
  std::size_t make_room();
  void start(std::size_t place);
  void start(std::size_t place, replica::MemberOptions options);
  void stop(std::size_t place);
  void wipe(std::size_t place);

  [[nodiscard]] replica::Member& member(std::size_t place);
  [[nodiscard]] replica::MemberStatus status(std::size_t place) { return member(place).status(); }
  [[nodiscard]] const std::string& address(std::size_t place) const { return places_.at(place).address; }
  [[nodiscard]] std::filesystem::path path(std::size_t place) const {
    return directory_ / std::to_string(place);
  }
  [[nodiscard]] replica::MemberOptions member_options(std::size_t place);
  /// With all addresses, and a timeout of half a minute.
  [[nodiscard]] replica::ClientOptions client_options() const;
  [[nodiscard]] replica::Cluster admin() const { return replica::Cluster(client_options()); }

  /// Waits for one, and returns its place.
  std::size_t leader();
  /// Waits until this many members vote and answer.
  [[nodiscard]] bool has_voters(std::size_t count) const;
  /// Whether every member has the leader's contents, and has given the same replies.
  [[nodiscard]] bool agrees() const;
  [[nodiscard]] std::string log() const;

 private:
  struct Place {
    std::string address;
    std::unique_ptr<replica::Service> service{};
    std::optional<replica::Member> member{};
  };

  TempDir directory_;
  MakeService make_service_;
  std::string options_;
  std::vector<std::string> founders_;
  mutable std::mutex mutex_;
  std::string log_;
  std::vector<Place> places_;
};

}  // namespace perdure::testing
