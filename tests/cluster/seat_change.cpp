#include "cluster/seat_change.hpp"

#include <thread>

#include "base/format.hpp"

namespace perdure::testing {
namespace {

using namespace std::chrono_literals;

/// True only once the change is committed.
bool try_to_change(const replica::Cluster& cluster, const std::string& address, bool is_addition) {
  const ErrorCode done_already = is_addition ? ErrorCode::already_exists : ErrorCode::not_found;
  try {
    try {
      is_addition ? cluster.add(address) : cluster.remove(address);
      return true;
    } catch (const Error& error) {
      if (error.code() != done_already) throw;
    }
    // That may be an earlier try, on a leader that will never commit it. A comparison goes through the log.
    const replica::ClusterStatus before = cluster.status();
    const replica::ClusterStatus after = cluster.compare();
    const auto lists_it = [&](const replica::ClusterStatus& status) {
      return std::ranges::any_of(status.members,
                                 [&](const auto& row) { return row.seat.address == address; });
    };
    return after.leader != 0 && after.leader == before.leader && lists_it(before) == is_addition &&
           lists_it(after) == is_addition;
  } catch (const Error& error) {
    if (error.code() != ErrorCode::unavailable && error.code() != ErrorCode::misuse) throw;
    return false;
  }
}

}  // namespace

SeatChange::SeatChange(Trial& trial, std::size_t member)
    : trial_(trial), member_(member), is_addition_(!trial.members.contains(member)) {
  trial.note_fault(format_text("{} {}", is_addition_ ? "add" : "remove", member));
  replica::ClientOptions options = trial.client_options();
  options.timeout = 1s;
  if (is_addition_) {
    trial.members.insert(member);
    trial.start(member);
  } else {
    trial.members.erase(member);
    trial.release(member);
  }
  errand_ = std::async(std::launch::async,
                       [this, cluster = replica::Cluster(options), address = trial.address(member)] {
                         while (!is_abandoned_ && !try_to_change(cluster, address, is_addition_))
                           std::this_thread::sleep_for(50ms);
                       });
}

void SeatChange::complete() {
  trial_.heal();
  trial_.wait_for("the change of members", [&] { return errand_.wait_for(0s) == std::future_status::ready; });
  errand_.get();
  trial_.settle();
  if (is_addition_) return;
  // It stops by itself only if it has heard of its removal.
  const ProcessResult result = trial_.processes().kill(member_);
  const bool has_left = result.status == 2 && result.err.find("removed") != std::string::npos;
  if (!has_left && result.status != 128 + SIGKILL) {
    throw std::runtime_error(
        format_text("member {} exited with status {} on its removal", member_, result.status));
  }
  trial_.processes().wipe(member_);
}

}  // namespace perdure::testing
