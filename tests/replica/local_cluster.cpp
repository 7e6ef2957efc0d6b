#include "replica/local_cluster.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <future>
#include <iostream>

#include "support/addresses.hpp"
#include "support/eventually.hpp"

namespace perdure::testing {

LocalCluster::LocalCluster(std::size_t count, MakeService make_service, std::string options)
    : make_service_(std::move(make_service)), options_(std::move(options)), founders_(free_addresses(count)) {
  for (const std::string& address : founders_) places_.push_back({address});
  for (std::size_t place = 0; place < count; ++place) start(place);
}

LocalCluster::~LocalCluster() {
  {
    std::vector<std::future<void>> stopping;
    stopping.reserve(places_.size());
    for (Place& place : places_)
      stopping.push_back(std::async(std::launch::async, [&] { place.member.reset(); }));
  }
  if (::testing::Test::HasFailure() || std::uncaught_exceptions() != 0) std::cerr << log();
}

std::size_t LocalCluster::make_room() {
  places_.push_back({free_addresses(1).front()});
  return places_.size() - 1;
}

replica::MemberOptions LocalCluster::member_options(std::size_t place) {
  replica::MemberOptions options;
  options.address = address(place);
  options.peers = founders_;
  options.set("election_timeout=100ms,log_size=1MiB,max_size=1GiB," + options_);
  options.on_log = [this, place](std::string_view line) {
    const std::lock_guard lock(mutex_);
    log_.append(std::to_string(place)).append(": ").append(line).append("\n");
  };
  return options;
}

void LocalCluster::start(std::size_t place) { start(place, member_options(place)); }

void LocalCluster::start(std::size_t place, replica::MemberOptions options) {
  Place& chosen = places_.at(place);
  chosen.service = make_service_();
  chosen.member = replica::Member::start(path(place), *chosen.service, std::move(options));
  chosen.address = status(place).address;
}

void LocalCluster::stop(std::size_t place) {
  replica::Member stopping = std::move(member(place));
  places_.at(place).member.reset();
  stopping.stop();
}

void LocalCluster::wipe(std::size_t place) {
  places_.at(place).member.reset();
  std::filesystem::remove_all(path(place));
}

replica::Member& LocalCluster::member(std::size_t place) {
  std::optional<replica::Member>& found = places_.at(place).member;
  if (!found) throw std::logic_error("that member is not running");
  return *found;
}

replica::ClientOptions LocalCluster::client_options() const {
  replica::ClientOptions options;
  for (const Place& place : places_) options.members.push_back(place.address);
  options.timeout = std::chrono::seconds(30);
  return options;
}

std::size_t LocalCluster::leader() {
  std::size_t found = 0;
  const auto is_found = [&] {
    for (found = 0; found < places_.size(); ++found) {
      if (places_[found].member && status(found).role == replica::Role::leader) return true;
    }
    return false;
  };
  if (!eventually(is_found)) throw std::runtime_error("no member leads");
  return found;
}

bool LocalCluster::has_voters(std::size_t count) const {
  return eventually([&] {
    const replica::ClusterStatus found = admin().status();
    return found.leader != 0 && found.members.size() == count &&
           std::ranges::all_of(found.members,
                               [](const auto& row) { return row.seat.is_voter && row.problem.empty(); });
  });
}

bool LocalCluster::agrees() const {
  return std::ranges::all_of(admin().compare().members, [](const auto& row) {
    return row.problem.empty() && row.status.compared_at != 0 && row.status.diverged_at == 0;
  });
}

std::string LocalCluster::log() const {
  const std::lock_guard lock(mutex_);
  return log_;
}

}  // namespace perdure::testing
