#pragma once

// What a store says of itself.

#include <perdure/array_layout.hpp>

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <variant>
#include <vector>

namespace perdure {

using Attribute = std::variant<std::int64_t, double, std::string>;
/// Facts about one version, such as its step number.
using Attributes = std::map<std::string, Attribute, std::less<>>;

struct ArrayInfo {
  std::string name;
  ArrayLayout layout;

  bool operator==(const ArrayInfo&) const = default;
};

struct VersionInfo {
  std::int64_t version = 0;
  std::chrono::sys_time<std::chrono::nanoseconds> time{};
  Attributes attributes{};
  std::vector<ArrayInfo> arrays{};  ///< By name.
  /// What this version added to the log.
  std::uint64_t stored_bytes = 0;
  /// Names the collective open that wrote it, or is 0. Two ranks' parts belong together only if this agrees.
  std::uint64_t timeline = 0;

  bool operator==(const VersionInfo&) const = default;
};

/// The numbers are those of `pd_writer_state`.
enum class WriterState : int { running = 1, finished = 2, died = 3 };

/// Why `Store::wait` returned.
struct StoreEvent {
  /// The numbers are those of `pd_event`.
  enum class Kind : int {
    version = 1,   ///< `version` is there to read.
    finished = 2,  ///< The writer has closed the store, at `version`.
    died = 3,      ///< The writer has ended without that, at `version`. Another may come.
    timeout = 4,
    rewound =
        5,  ///< A restart went back to `version`, or further if that is 0. Later numbers are used again.
  };

  Kind kind = Kind::timeout;
  std::int64_t version = 0;

  bool operator==(const StoreEvent&) const = default;
};

struct StoreStatus {
  int rank = 0;
  int ranks = 0;  ///< 0 unless the store was opened collectively.
  WriterState writer = WriterState::running;
  /// The kept versions run from `oldest` to `durable`. Both are 0 if there is none.
  std::int64_t oldest = 0;
  /// This version survives a power cut.
  std::int64_t durable = 0;
  /// How many acknowledged versions above `durable` are gone, because something cut the files short.
  std::int64_t cut_off = 0;

  // The rest is known only to the writer.

  /// What the last snapshot returned. While it is above `mirrored`, it ends with this process.
  std::int64_t taken = 0;
  /// This version survives a crash of this rank's host, if the buddy's stays up. At least `durable`.
  std::int64_t mirrored = 0;
  /// The newest version in the archive, which survives the loss of this rank's disk.
  std::int64_t archived = 0;
  /// Why the last copy to the archive failed, or empty.
  std::string archive_error{};
  /// The rank that holds this one's stage, or -1.
  int buddy = -1;
  /// False if there are too few other hosts. The mirror then survives only the death of processes.
  bool buddy_is_remote = false;
  /// To the medium, since the open.
  std::uint64_t written_bytes = 0;
  // Of the last snapshot: what went to the stage, what was written before it, and how much of that had to
  // be written again.
  std::uint64_t staged_bytes = 0;
  std::uint64_t precopied_bytes = 0;
  std::uint64_t recopied_bytes = 0;
};

/// What `Store::verify` found.
struct StoreReport {
  /// One sentence for each piece of damage. Empty if the store is sound.
  std::vector<std::string> problems{};
  std::int64_t versions = 0;
  std::uint64_t checked_bytes = 0;
};

}  // namespace perdure
