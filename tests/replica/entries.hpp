#pragma once

// Builds the log's entries by hand, and runs them on a machine with no cluster around it.

#include <string>
#include <vector>

#include "replica/machine/machine.hpp"

namespace perdure::testing {

using Reply = std::pair<replica::Outcome, std::string>;

/// An entry with one command.
class Entry {
 public:
  static Entry opening(std::uint64_t lifetime_ms, std::uint64_t time_ms = 0, std::uint64_t replaced = 0) {
    Entry entry(replica::Command::open_session, time_ms);
    entry.bytes_.word(lifetime_ms);
    entry.bytes_.word(replaced);
    return entry;
  }

  static Entry run(replica::RunHeader header, const std::vector<std::string>& updates,
                   std::uint64_t time_ms = 0) {
    Entry entry(replica::Command::run, time_ms);
    header.count = updates.size();
    header.encode(entry.bytes_);
    for (const std::string& update : updates) entry.bytes_.text(update);
    return entry;
  }

  static Entry digest() { return {replica::Command::digest, 0}; }

  /// As the leader has it, with a caller.
  [[nodiscard]] replica::Job job(std::uint64_t position) const {
    auto waiters = std::make_unique<replica::Waiters>();
    waiters->callers.push_back({std::make_shared<replica::Outlet>(), true});
    return {position, bytes_.bytes(), std::move(waiters)};
  }

 private:
  Entry(replica::Command command, std::uint64_t time_ms) {
    bytes_.raw(bytes_of(replica::EntryHeader{.time_ms = time_ms & 0xffff'ffff'ffffU}));
    bytes_.raw(bytes_of(command));
  }

  Encoder bytes_;
};

inline std::unique_ptr<replica::Machine> open_machine(const std::filesystem::path& path,
                                                      replica::Service& service,
                                                      const std::string& options = {}, unsigned workers = 1,
                                                      std::optional<std::uint64_t> shuffle_seed = {}) {
  const Options parsed = Options::parse("member,max_size=256MiB," + options);
  return std::make_unique<replica::Machine>(Heap::open(path, parsed), path, parsed, service, workers,
                                            shuffle_seed);
}

/// Runs entries as one batch. The first has the position `first`.
inline replica::Results run_batch(replica::Machine& machine, std::span<const Entry> entries,
                                  std::uint64_t first) {
  std::vector<replica::Job> jobs;
  for (const Entry& entry : entries) jobs.push_back(entry.job(first++));
  replica::Results results;
  machine.run(jobs, results);
  return results;
}

inline std::vector<Reply> replies_of(const replica::Results& results) {
  std::vector<Reply> replies;
  for (const replica::Results::Frame& frame : results.frames) {
    if (frame.kind != replica::Kind::replies) continue;
    for (Decoder in(frame.payload.bytes(), "replies"); !in.is_at_end();) {
      const auto outcome = in.value<replica::Outcome>();
      replies.emplace_back(outcome, in.text());
    }
  }
  return replies;
}

inline std::vector<Reply> run_next(replica::Machine& machine, const Entry& entry) {
  return replies_of(run_batch(machine, {&entry, 1}, machine.position() + 1));
}

/// Of the contents and all replies. It takes a position.
inline std::uint64_t digest_of(replica::Machine& machine) {
  const Entry entry = Entry::digest();
  return run_batch(machine, {&entry, 1}, machine.position() + 1).digested.at(0).digest.value;
}

}  // namespace perdure::testing
