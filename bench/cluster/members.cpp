#include "cluster/members.hpp"

#include <fmt/core.h>

#include <stdexcept>

#include "harness/clock.hpp"

namespace perdure::bench {

std::string address_of(const ReservedPort& port) { return fmt::format("127.0.0.1:{}", port.number()); }

void MemberProcess::check_running() const {
  if (program_) program_->check_running();
}

Members::Members(std::filesystem::path directory, std::size_t count) : directory_(std::move(directory)) {
  while (size() < count) add();
}

std::vector<pid_t> Members::ids() const {
  std::vector<pid_t> ids;
  ids.reserve(size());
  for (const MemberProcess& member : members_) ids.push_back(member.id());
  return ids;
}

std::vector<std::string> Members::addresses() const {
  std::vector<std::string> addresses;
  addresses.reserve(size());
  for (const MemberProcess& member : members_) addresses.push_back(member.address());
  return addresses;
}

void Members::check_running() const {
  for (const MemberProcess& member : members_) member.check_running();
}

void Members::await(const char* event, const std::function<bool()>& has_happened) const {
  for (const Stopwatch watch; watch.seconds() < reply_patience_seconds; sleep_seconds(0.02)) {
    check_running();
    if (has_happened()) return;
  }
  throw std::runtime_error(fmt::format("waited {} s in vain for {}", reply_patience_seconds, event));
}

}  // namespace perdure::bench
