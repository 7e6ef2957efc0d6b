#pragma once

// The rules. The walk tells them of each event on each path, and they keep the path's ledger.

#include <llvm/ADT/DenseSet.h>

#include <string>

#include "compiler/lint/rules/ledger.hpp"

namespace perdure::lint {

struct Store {
  Range range;
  /// The words that it writes, where they are known.
  llvm::SmallVector<Term, 2> values;
  /// What a single word held before.
  std::optional<Term> old_value;
  /// Past the cache.
  bool is_streamed = false;
  /// By the same call.
  bool is_flushed_at_once = false;
  /// It takes input, and may write nothing.
  bool may_fail = false;
  /// Where a copy comes from.
  std::optional<Term> source;

  [[nodiscard]] bool holds_pointer() const {
    return llvm::any_of(values, [](Term value) { return value.base() != nullptr; });
  }
  /// Whether it is to that member's field alone.
  [[nodiscard]] bool is_only_to(const Member& member) const {
    return member.field != nullptr && range.size.is_constant() && range.size.constant <= member.field->size;
  }
};

enum class Flush { bytes, line, line_and_wait };

/// For the walk from one entry point.
class Checks {
 public:
  /// With `evidence`, it checks nothing and only gathers that.
  Checks(Program& program, Findings& findings, const Classes& classes, Shapes& shapes, const Callee& entry,
         Evidence* evidence)
      : program_(program),
        findings_(findings),
        classes_(classes),
        shapes_(shapes),
        entry_(entry),
        evidence_(evidence) {}

  /// The entry point only logs or flushes what it is given, so it relies on its caller.
  void expect_caller() { is_entry_a_wrapper_ = true; }

  // writes.cpp
  void write(Path& path, Site site, const Store& store);
  void allocate(Path& path, Site site, const Atom& block);
  /// A function that sounds like an allocator has returned `object`.
  void presume_new(Path& path, Term object);
  void release(Path& path, Term object);
  /// Code that is not followed gets `pointer`, and may flush or log what it points at. False if that is
  /// volatile.
  bool lose_track(Path& path, Term pointer);
  void mind_lines(Path& path, const Frame& frame);
  /// Drops the writes that can no longer lead to a finding.
  void tidy(Path& path);
  void leave(Path& path, const Frame& frame, bool is_entry);
  /// The entry point returns, or the program ends.
  void finish(Path& path, Site site);
  [[nodiscard]] bool has_met_persistent_memory() const { return has_met_persistent_memory_; }
  /// After the last path.
  void conclude();

  // flushes.cpp
  void flush(Path& path, Site site, Range range, Flush kind);
  /// A library for persistent memory has written `range`, and left the flush to the program.
  void defer_flush(const Range& range);
  void sync_pages(Path& path, Site site, Term address);
  void fence(Path& path, Site site, Fence kind);

  // publishing.cpp
  /// A library makes `object` reachable, or with 0 every object that it has reserved.
  void publish(Path& path, Site site, Term object);

  // logging.cpp
  void log(Path& path, Site site, const Range& range);
  void declare(Path& path, Site site, const Range& range, bool may_repeat);
  void begin_transaction(Path& path);
  void commit(Path& path, Site site);
  void next_stage(Path& path, Site site);
  void end_transaction(Path& path);
  void begin_section(Path& path);
  void end_section(Path& path);

 private:
  /// A write as the rules about it need it.
  struct Event {
    Path& path;
    Site site;
    const Store& store;
    Members members;
    Traits traits;

    /// The outermost object that is written.
    [[nodiscard]] Term holder() const { return members.empty() ? store.range.start : members.front().object; }
  };

  /// What the program has to do for a write.
  enum class Duty { none, flush, log, declare };

  /// `address` is `offset` bytes past a multiple of `modulus`, which divides the size of a line.
  struct Alignment {
    std::int64_t modulus = 1;
    std::int64_t offset = 0;
  };

  // checks.cpp
  [[nodiscard]] Geometry geometry(const Path& path) const { return {shapes_, path.knowledge}; }
  [[nodiscard]] Location locate(Site site) const { return program_.sources().locate(*site.instruction); }
  /// Such as "'node.next'".
  [[nodiscard]] std::string describe(Term address, Term size = 1) const;
  [[nodiscard]] Alignment alignment_of(Term address) const;
  [[nodiscard]] bool share_a_line(const Range& one, const Range& other) const;
  /// They would, if their struct began a line.
  [[nodiscard]] bool may_share_a_line(const Range& one, const Range& other) const;
  /// `object` is a pointer or an offset.
  [[nodiscard]] bool lies_in(Term address, Term object) const;
  [[nodiscard]] bool is_unpublished(const Path& path, Term address) const;
  [[nodiscard]] bool counts(const Write& write) const;
  /// Adds a note for each call that leads to `site`.
  void trace(Finding& finding, Site site) const;
  void excuse(Site site, Excuse excuse, const Frame* still_active = nullptr);
  [[nodiscard]] Suspicion suspect(Rule rule, Site site, std::string text) const;
  /// Adds notes on why `write` is not durable. If a flush missed it, the finding becomes that flush's.
  void blame(Suspicion& suspicion, const Write& write) const;
  void repeat(Rule rule, Site site, Site earlier, const std::string& text, const std::string& note);
  void need(Rule rule, Site site);

  // writes.cpp
  /// `site` is the instruction itself, which may be in a library.
  [[nodiscard]] Duty duty_for(const Event& event, Site site) const;
  void owe(const Event& event);
  void report_unpersisted(const Path& path, const Write& write, Site end);
  void report_claim(const Claim& claim);

  // flushes.cpp
  [[nodiscard]] Range lines_of(const Range& range, bool is_one_line) const;
  /// Gives whether it may have started some write's write-back, and whether that is certain.
  std::pair<bool, bool> start_write_backs(Path& path, Site site, const Range& cover);
  void find_misses(Path& path, Site site, const Range& range, bool has_started);
  void settle(Path& path, Site site, llvm::function_ref<bool(const Write&)> is_durable);

  // ordering.cpp
  void check_order(const Event& event);
  void check_sentinel(const Event& event, const Member& sentinel);
  /// A commit record has to be durable before the writes that it guards, and they before it is cleared.
  void check_guard(const Event& event, Claim& claim);
  void check_retirement(const Event& event, const Claim& record);
  void check_copy(const Event& event, const Member& target);
  void check_data(const Event& event, const Member& data);
  void doubt(const Event& event, Suspicion suspicion, bool is_inferred, const Field* sentinel = nullptr);
  [[nodiscard]] bool vouches_for(const Member& sentinel, Term address) const;

  // publishing.cpp
  void check_pointer(const Event& event, Term pointer);
  void check_cursor(const Event& event);
  [[nodiscard]] bool lies_in_object(const Write& write, Term pointer, bool may_be_index) const;
  /// Takes `object`, and the unpublished objects that it points at, off the list. Gives them all.
  std::vector<Term> mark_published(Path& path, Term object);

  // logging.cpp
  void add_to_log(Path& path, Site site, const Range& range, bool may_repeat);
  /// A program may log by a PMEMoid, and write through a pointer that it keeps beside that. If the PMEMoid is
  /// never followed, this gives the range as seen through the pointer in `address`.
  [[nodiscard]] Range as_direct(const Range& logged, Term address) const;
  /// Null if the write is in the log. Otherwise the entry that holds a part of it, or an empty one.
  [[nodiscard]] const Protected* find_gap_in_log(const Event& event) const;
  void check_logged(const Event& event, Rule rule);
  void check_declared(const Event& event);

  Program& program_;
  Findings& findings_;
  const Classes& classes_;
  Shapes& shapes_;
  const Callee& entry_;
  Evidence* evidence_;
  bool is_entry_a_wrapper_ = false;
  bool has_overflowed_ = false;
  bool has_met_persistent_memory_ = false;
  /// The writes that some path has made durable.
  llvm::DenseSet<const llvm::Instruction*> settled_;
  std::vector<std::pair<const llvm::Instruction*, Suspicion>> unsure_;
  /// Unpublished objects, and the writes of called functions to them.
  std::vector<std::pair<Term, Site>> hidden_writes_;
};

}  // namespace perdure::lint
