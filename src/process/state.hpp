#pragma once

// All that a checkpoint holds of a process, but for its memory. docs/format-process.md has the layout.

#include <sys/user.h>

#include <array>
#include <csignal>
#include <cstdint>
#include <string>
#include <tuple>
#include <vector>

namespace perdure::process {

inline constexpr std::uint64_t page_size = 4096;
inline constexpr int signal_count = 64;

struct Range {
  std::uint64_t start = 0;
  std::uint64_t end = 0;

  [[nodiscard]] std::uint64_t size_bytes() const { return end - start; }
  [[nodiscard]] bool contains(std::uint64_t address) const { return address >= start && address < end; }
  bool operator==(const Range&) const = default;
};

/// What a file must still be like for the process to go on.
struct FileStamp {
  enum class Check : std::uint8_t {
    none,
    time,     ///< The same size and time of change.
    content,  ///< The same size and checksum.
    start,    ///< No shorter, and with the checksum from `checked_from` to `size_bytes`.
  };

  std::string path;
  Check check = Check::none;
  std::uint64_t size_bytes = 0;
  std::uint64_t changed_ns = 0;
  std::uint64_t checked_from = 0;
  std::uint64_t checksum = 0;
  /// Of an output. It stands in for the checksum if that covers nothing.
  std::uint64_t identity = 0;

  auto fields() { return std::tie(path, check, size_bytes, changed_ns, checked_from, checksum, identity); }
};

/// One mapping.
struct Region {
  enum class Kind : std::uint8_t { anonymous, main_stack, private_file, shared_file, kernel };

  Range range;
  Kind kind = Kind::anonymous;
  /// As `mmap` takes it.
  std::uint8_t protection = 0;
  /// A file's path, or the kernel's name for its own mapping.
  std::string name{};
  std::uint64_t offset = 0;
  /// The pages of a private file that the process has its own copy of.
  std::vector<Range> copied{};

  [[nodiscard]] bool is_anonymous() const { return kind == Kind::anonymous || kind == Kind::main_stack; }
  auto fields() { return std::tie(range, kind, protection, name, offset, copied); }
};

struct OpenFile {
  enum class Kind : std::uint8_t {
    path,       ///< It is opened again by `stamp.path`.
    duplicate,  ///< Of the descriptor `other`.
    inherited,  ///< Whatever the supervisor has as its descriptor `other`.
    pipe,       ///< An end of the pipe numbered `other`.
  };

  std::int32_t number = 0;
  Kind kind = Kind::path;
  std::int32_t other = 0;
  /// As `open` takes them.
  std::int32_t flags = 0;
  std::uint64_t offset = 0;
  FileStamp stamp{};
  /// 1 for an inherited input, such as a pipe, of which the process has been seen to take a part.
  std::uint8_t is_midstream = 0;

  auto fields() { return std::tie(number, kind, other, flags, offset, stamp, is_midstream); }
};

struct Pipe {
  std::int32_t capacity_bytes = 0;
  std::string content;

  auto fields() { return std::tie(capacity_bytes, content); }
};

// These are as the kernel takes them.

struct SignalAction {
  std::uint64_t handler = 0;
  std::uint64_t flags = 0;
  std::uint64_t restorer = 0;
  std::uint64_t mask = 0;

  bool operator==(const SignalAction&) const = default;
};

struct SignalStack {
  std::uint64_t start = 0;
  std::uint32_t flags = SS_DISABLE;
  std::uint32_t unused = 0;
  std::uint64_t size_bytes = 0;
};

/// The bounds of code, data, `brk`, stack, arguments and environment, in the order of `prctl_mm_map`.
using Bounds = std::array<std::uint64_t, 11>;
inline constexpr std::size_t brk_bound = 5;
/// The seconds and microseconds of its period, and of the time that is left.
using IntervalTimer = std::array<std::uint64_t, 4>;
inline bool is_running(const IntervalTimer& timer) { return timer[2] != 0 || timer[3] != 0; }
using Limit = std::array<std::uint64_t, 2>;
using PendingSignal = std::array<std::uint32_t, sizeof(siginfo_t) / 4>;

struct Thread {
  /// As the process sees it.
  std::int32_t id = 0;
  user_regs_struct registers{};
  std::uint64_t blocked_signals = 0;
  SignalStack signal_stack{};
  /// Where the kernel tells of the thread's end.
  std::uint64_t id_address = 0;
  Range robust_list{};
  Range rseq{};
  std::uint32_t rseq_signature = 0;
  std::string name{};
  std::vector<PendingSignal> pending_signals{};
  /// The floating-point and vector registers, as XSAVE lays them out, less the zeros at their end.
  std::string extended_registers{};

  auto fields() {
    return std::tie(id, registers, blocked_signals, signal_stack, id_address, robust_list, rseq,
                    rseq_signature, name, pending_signals, extended_registers);
  }
};

/// What the process has taken for granted of its machine.
struct Host {
  /// As /proc/cpuinfo names them.
  std::vector<std::string> features;
  /// Which registers XSAVE stores, and in how many bytes.
  std::uint64_t register_sets = 0;
  std::uint64_t register_bytes = 0;
  std::uint64_t vdso_checksum = 0;

  auto fields() { return std::tie(features, register_sets, register_bytes, vdso_checksum); }
};

struct ProcessState {
  Host host;
  std::string executable;
  std::string auxiliary_vector;
  std::string directory;
  std::uint32_t file_mask = 0;
  std::vector<Limit> limits;
  std::array<SignalAction, signal_count> actions{};
  Bounds bounds{};
  std::array<IntervalTimer, 3> timers{};
  /// The monotonic clock and the one since boot, in nanoseconds.
  std::array<std::int64_t, 2> clocks_ns{};
  std::vector<FileStamp> mapped_files;
  std::vector<OpenFile> files;
  /// The first is the main one.
  std::vector<Thread> threads;
  std::vector<Region> regions;
  std::vector<Pipe> pipes;
  std::vector<PendingSignal> pending_signals;

  // What changes its size most often comes last, since only the words that differ are stored.
  auto fields() {
    return std::tie(host, executable, auxiliary_vector, directory, file_mask, limits, actions, bounds, timers,
                    clocks_ns, mapped_files, files, threads, regions, pipes, pending_signals);
  }
};

/// What a checkpoint directory says of its run.
struct Run {
  std::vector<std::string> command;
  std::uint64_t interval_us = 0;
  /// 1 if all of each stack is saved.
  std::uint8_t keeps_whole_stacks = 0;
  /// -1 until the program has exited. `process` is then empty.
  std::int32_t exit_status = -1;
  ProcessState process{};

  auto fields() { return std::tie(command, interval_us, keeps_whole_stacks, exit_status, process); }
};

}  // namespace perdure::process
