#include "cluster/lagging.hpp"

#include "base/bytes.hpp"
#include "base/format.hpp"
#include "heap/layout.hpp"

namespace perdure::testing {

void write_bulk(Trial& trial, std::size_t count, std::size_t value_bytes, std::size_t key_count) {
  RecordingClient client(trial.history(), trial.client_options());
  for (std::size_t index = 0; index < count; ++index) {
    const std::string key = format_text("bulk{}.{}", value_bytes, index % key_count);
    if (!client.run({MapRequest::Verb::put, key, trial.history().new_value(value_bytes)})) {
      throw std::runtime_error("a majority is up, and a put got no answer");
    }
  }
}

void outrun_the_logs(Trial& trial) {
  // A log keeps as much before its snapshot as it lets pass between two.
  const std::size_t value_bytes = trial.setup().log_bytes;
  write_bulk(trial, 2, value_bytes, 2);
  std::optional<std::uint64_t> goal;
  trial.wait_for("the logs to be trimmed", [&] {
    std::uint64_t latest_entry = 0;
    std::uint64_t earliest_snapshot = UINT64_MAX;
    for (const std::size_t member : trial.members) {
      if (!trial.is_awake(member)) continue;
      const std::optional<replica::Answer> answer = trial.ask(member);
      if (!answer) return false;
      latest_entry = std::max(latest_entry, answer->status.applied);
      earliest_snapshot = std::min(earliest_snapshot, answer->status.snapshot);
    }
    goal = goal.value_or(latest_entry);
    if (earliest_snapshot >= *goal) return true;
    write_bulk(trial, 1, value_bytes, 1);
    return false;
  });
}

void stall_in_a_copy(Trial& trial, std::size_t member, bool is_wiped) {
  // Before it leaves: queued for a member that is soon back, these entries would use up its ration.
  write_bulk(trial, 3, mib, 3);
  trial.settle();
  is_wiped ? trial.wipe(member) : trial.kill(member);
  outrun_the_logs(trial);
  // The ration lets a whole chunk of the heap through, but not two.
  trial.proxy().ration(member, detail::chunk_bytes + 64 * kib);
  trial.start(member);
  trial.wait_for("a copy to be under way", [&] {
    const auto answer = trial.ask(member);
    return answer && answer->status.role == replica::Role::copying && answer->status.copied_bytes > 0;
  });
}

}  // namespace perdure::testing
