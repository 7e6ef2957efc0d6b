#pragma once

#include <perdure/export.h>

#include <chrono>
#include <cstdint>
#include <optional>
#include <string_view>

namespace perdure {

/// How to open a heap. Each field's comment starts with its spelling in an option string.
struct PERDURE_API Options {
  enum class Engine { checkpoint, redo, undo, incll, clobber };
  enum class Medium { file, sim, dax, dax_emulated, sim_dax };
  enum class WriteBack { automatic, clwb, clflushopt, clflush, cvap, cvac };
  enum class Domain { automatic, memory, caches };
  enum class Tracker { automatic, userfaultfd, compare };
  enum class Granularity { line, word };
  enum class Recovery { lazy, eager };
  enum class Durability { full, none };

  /// `engine=checkpoint|redo|undo|incll|clobber`: how updates become atomic. Recorded at creation, and then
  /// not needed. With none, a new heap gets `checkpoint`.
  std::optional<Engine> engine;
  /// `medium=file|dax|dax-emulated|sim|sim-dax`: what makes bytes durable. `dax-emulated` does not survive
  /// a power cut. `sim` and `sim-dax` record, for simulated ones.
  Medium medium = Medium::file;
  /// `write_back=auto|clwb|clflushopt|clflush|cvap|cvac`: the instruction that writes a line back.
  WriteBack write_back = WriteBack::automatic;
  /// `non_temporal=on|off`: whether logs on persistent memory are written past the cache.
  bool non_temporal = true;
  /// `domain=auto|memory|caches`: where a store is safe from a power cut. With `caches` nothing is written
  /// back. `auto` asks the platform.
  Domain domain = Domain::automatic;
  /// `fence_delay=500ns`: a wait of up to 1 ms added to each fence, to model a slower device.
  std::chrono::nanoseconds fence_delay{0};
  /// `in_line_logs=on|off`: with `off`, `incll` sends every changed leaf to its external log. For measuring.
  bool in_line_logs = true;
  /// `prefault=1GiB`: how much of the heap gets its pages at the open, so that first writes do not fault.
  std::uint64_t prefault_bytes = 0;
  /// `epoch=64ms|manual`: the time between checkpoints. With none, only `sync` and `close` take one,
  /// and on `incll` a heap that is short of room.
  std::optional<std::chrono::microseconds> epoch = std::chrono::milliseconds(64);
  /// `max_size=512GiB`: how far the heap may grow, from 8 MiB to 2 TiB. 0 keeps the recorded limit.
  std::uint64_t max_size_bytes = 0;
  /// `address=0x200000000000`: where the heap maps, a multiple of 1 GiB. 0 lets Perdure choose.
  std::uintptr_t address = 0;
  /// `tracker=auto|userfaultfd|compare`: how changes to watched memory are found.
  Tracker tracker = Tracker::automatic;
  /// `granularity=line|word`: log changes in units of 64 or of 8 bytes.
  Granularity granularity = Granularity::line;
  /// `recovery=lazy|eager`: load containers on first use, or before `open` returns.
  Recovery recovery = Recovery::lazy;
  /// `durability=full|none`: `none` gives an empty heap in memory, and touches no file.
  Durability durability = Durability::full;
  /// `fold_at=256MiB`: the log size at which folding starts. 0 follows the heap's size.
  std::uint64_t fold_at_bytes = 0;
  /// `lock_wait=5s`: how long to wait for another writer to close the heap.
  std::chrono::microseconds lock_wait{0};
  /// `readonly`: see one durable epoch, beside a writer or not, and change no file.
  bool readonly = false;
  /// `create=on|off`: whether a missing heap is created.
  bool create = true;
  /// `verify_writes=on|off`: find undeclared writes and pointers that leave the heap. Slow.
  bool verify_writes = false;
  /// `huge_pages=on|off`: ask for transparent huge pages once the heap is large.
  bool huge_pages = true;
  /// `network_fs=on|off`: accept a network file system, whose locks and syncs may not hold.
  bool network_fs = false;
  /// `member=on|off`: write to the heap of a cluster's member. Only for upkeep that leaves the contents
  /// alone.
  bool member = false;

  /// Reads comma-separated `key=value` pairs. A switch alone means `on`, and the last of a key wins.
  /// Throws `Error` for an unknown key or a bad value.
  static Options parse(std::string_view text);
};

}  // namespace perdure
