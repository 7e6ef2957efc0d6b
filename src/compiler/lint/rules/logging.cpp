// The rules about transactions and sections: unlogged, unmarked, double-log and outside-tx.

#include <llvm/IR/IntrinsicInst.h>

#include "compiler/lint/rules/checks.hpp"

namespace perdure::lint {
namespace {

/// Whether the call is the first half of a macro or function that also writes, as TX_SET and TX_MEMCPY are.
bool is_part_of_write(Site site, Site call) {
  if (site.frame != call.frame && !site.frame->callee->is_users) return true;
  for (const llvm::Instruction* later = call.instruction; later != nullptr; later = later->getNextNode()) {
    const bool writes = llvm::isa<llvm::StoreInst, llvm::MemIntrinsic>(later);
    if (writes && later->getDebugLoc() == call.instruction->getDebugLoc()) return true;
  }
  return false;
}

}  // namespace

Range Checks::as_direct(const Range& logged, Term address) const {
  const Atom* handle = logged.start.base();
  const Atom* pointer = address.base();
  // The program has added the offset to the pool's address itself.
  if (handle != nullptr && pointer != handle && address.factor_of(*handle) == 1)
    return {logged.start + pointer->term, logged.size};
  if (handle == nullptr || pointer == nullptr || !handle->is_handle || logged.size == endless ||
      pointer->is_handle || pointer->kind == Kind::block || pointer->kind == Kind::merged ||
      handle->left.base() == pointer || !shapes_.members_at(handle->term).empty()) {
    return logged;
  }
  return {logged.start - handle->term + pointer->term, logged.size};
}

const Protected* Checks::find_gap_in_log(const Event& event) const {
  static const Protected nothing;
  const Protected* partial = &nothing;
  llvm::SmallVector<Range, 2> gaps = {event.store.range};
  for (const Protected& log : llvm::reverse(event.path.ledger.logs)) {
    llvm::SmallVector<Range, 2> left;
    for (const Range& gap : gaps) {
      // A log call from before a loop must hold the writes of all its rounds.
      Range reach = gap;
      for (const Count& count : llvm::reverse(event.path.counts)) {
        if (count.has_other_exits || log.range.start.mentions(*count.progress)) break;
        reach = count.sweep(reach, Count::Fit::tight, shapes_).value_or(reach);
      }
      const bool is_in_block = log.range.size == endless && gap.start.factor_of(*log.range.start.base()) == 1;
      const Range held = as_direct(log.range, gap.start);
      const Overlap overlap = is_in_block ? Overlap::all : geometry(event.path).overlap(reach, held);
      if (overlap == Overlap::none) left.push_back(gap);
      if (overlap != Overlap::part) continue;
      for (const Range& rest : geometry(event.path).uncovered(reach, held)) {
        // Two entries for parts of an array may add up to all of it.
        if (rest != reach || partial == &nothing) left.push_back(rest);
      }
      partial = &log;
    }
    gaps = std::move(left);
  }
  return gaps.empty() ? nullptr : partial;
}

void Checks::check_logged(const Event& event, Rule rule) {
  Ledger& ledger = event.path.ledger;
  if (event.store.holds_pointer()) {
    for (Protected& log : ledger.logs) log.may_have_moved = true;
  }
  const bool is_callers = ledger.transaction_depth == 0 && ledger.section_depth == 0;
  excuse(event.site, caller_completes);
  if (findings_.has(rule, event.site.instruction, &entry_)) return;
  const Protected* partial = find_gap_in_log(event);
  if (partial == nullptr) return;
  const Range& range = event.store.range;
  Suspicion suspicion =
      suspect(rule, event.site,
              describe(range.start, range.size) + (rule == Rule::unlogged
                                                       ? " is written in a transaction that has not logged it"
                                                       : " is written, but will_write has not declared it"));
  const Atom* base = range.start.base();
  if (is_callers) suspicion.excuses |= caller_completes;
  if (base->kind == Kind::parameter) suspicion.excuses |= target_is_volatile;
  if (partial->site) {
    suspicion.finding.notes.push_back(
        {locate(callers_site(partial->site, program_.sources())), "this covers only a part of it"});
  }
  trace(suspicion.finding, event.site);
  findings_.add(std::move(suspicion));
}

void Checks::check_declared(const Event& event) {
  const Ledger& ledger = event.path.ledger;
  const Unit& unit = program_.unit_of(*event.site.instruction->getModule());
  if (unit.is_tracked) return;
  const Traits traits = event.traits;
  const bool needs_marks = (traits & is_declared) != 0 || (traits & is_watched) == 0 || unit.marks_everything;
  if (needs_marks) check_logged(event, Rule::unmarked);
  // Otherwise the entry point's caller may hold a section.
  const Range& range = event.store.range;
  const auto is_its_new_block = [&](const Protected& log) {
    return log.is_new && log.range.start.base() == range.start.base();
  };
  if (ledger.section_depth == 0 && (ledger.has_had_section || entry_.name == "main") &&
      llvm::none_of(ledger.logs, is_its_new_block)) {
    Suspicion suspicion =
        suspect(Rule::outside_tx, event.site,
                describe(range.start, range.size) +
                    " is written outside any section, so a crash may keep a part of the change");
    suspicion.excuses = target_is_volatile;
    trace(suspicion.finding, event.site);
    findings_.add(std::move(suspicion));
  }
}

void Checks::add_to_log(Path& path, Site site, const Range& range, bool may_repeat) {
  Ledger& ledger = path.ledger;
  const Site call = callers_site(site, program_.sources());
  const std::string what = describe(range.start, range.size);
  bool is_held = false;
  for (const Protected& earlier : ledger.logs) {
    const bool is_in_block =
        earlier.range.size == endless && earlier.range.start.base() == range.start.base();
    const Overlap overlap = is_in_block ? Overlap::all : geometry(path).overlap(range, earlier.range);
    if (!earlier.is_sure || may_repeat) continue;
    // Such a macro is the usual way to write, even to a new object.
    if (overlap == Overlap::all && !std::exchange(is_held, true) &&
        !(earlier.is_new && is_part_of_write(site, call))) {
      repeat(Rule::double_log, site, earlier.site,
             what + (earlier.is_new ? " needs no logging, since this transaction has allocated it"
                                    : " is logged twice"),
             earlier.is_new ? "it is allocated here" : "it is logged here first");
    }
    // Though other paths need this call, it could stand before the earlier one and replace it.
    const Site before = callers_site(earlier.site, program_.sources());
    if (!earlier.is_new && !earlier.may_have_moved && before.frame == call.frame && before != call &&
        geometry(path).overlap(earlier.range, range) == Overlap::all &&
        always_leads_to(*before.instruction, *call.instruction)) {
      Suspicion suspicion = suspect(Rule::double_log, call,
                                    describe(earlier.range.start, earlier.range.size) + " is logged twice");
      suspicion.finding.notes.push_back({locate(before), "it is logged here first"});
      findings_.add(std::move(suspicion));
    }
  }
  if (!is_held) need(Rule::double_log, site);
  // An earlier entry may hold it only by an equality that a merge will forget.
  const auto holds_plainly = [&](const Protected& earlier) {
    return earlier.range.start.sum == range.start.sum &&
           geometry(path).overlap(range, earlier.range) == Overlap::all;
  };
  if (is_held && llvm::any_of(ledger.logs, holds_plainly)) return;
  std::erase_if(ledger.logs, [&](const Protected& earlier) { return earlier.range == range; });
  ledger.logs.push_back({.range = range, .site = site, .is_sure = !may_repeat && !is_held});
}

void Checks::log(Path& path, Site site, const Range& range) {
  const bool has_range = range.start.base() != nullptr;
  if (evidence_ != nullptr) {
    if (has_range) evidence_->uses.emplace_back(range, is_logged);
    return;
  }
  Ledger& ledger = path.ledger;
  const Site call = callers_site(site, program_.sources());
  ledger.is_in_callers_transaction |=
      !ledger.is_in_transaction() && path.knowledge.decide(ledger.callers_stage) == std::optional(true);
  if (ledger.is_in_transaction()) {
    // Each wrapper on the way may be an entry point.
    for (Site inner = site; inner != call; inner = inner.frame->call) excuse(inner, caller_completes);
    excuse(call, caller_completes);
  } else {
    Suspicion suspicion = suspect(Rule::outside_tx, call, "this needs a transaction, but none is open");
    suspicion.excuses = caller_completes;
    trace(suspicion.finding, call);
    if (!is_entry_a_wrapper_) findings_.add(std::move(suspicion));
    // One finding is enough: the rest is checked as if there were one.
    ledger.is_in_callers_transaction = true;
  }
  if (has_range) add_to_log(path, site, range, false);
}

void Checks::declare(Path& path, Site site, const Range& range, bool may_repeat) {
  if (range.start.base() == nullptr) return;
  if (evidence_ == nullptr) return add_to_log(path, site, range, may_repeat);
  evidence_->uses.emplace_back(range, is_declared);
}

void Checks::begin_transaction(Path& path) {
  Ledger& ledger = path.ledger;
  if (ledger.transaction_depth++ == 0 && !ledger.is_in_callers_transaction) ledger.logs.clear();
  ledger.stage = Stage::work;
}

void Checks::next_stage(Path& path, Site site) {
  Stage& stage = path.ledger.stage;
  if (stage == Stage::work) return commit(path, site);
  stage = stage == Stage::committed ? Stage::finally : Stage::none;
}

void Checks::end_transaction(Path& path) {
  Ledger& ledger = path.ledger;
  ledger.transaction_depth = std::max(ledger.transaction_depth - 1, 0);
  ledger.stage = ledger.transaction_depth > 0 ? Stage::work : Stage::none;
}

void Checks::begin_section(Path& path) {
  Ledger& ledger = path.ledger;
  if (ledger.section_depth++ == 0)
    std::erase_if(ledger.logs, [](const Protected& log) { return !log.is_new; });
  // An inner transaction rolls back alone, so it may declare again what the outer one has.
  for (Protected& log : ledger.logs) log.is_sure = false;
  ledger.has_had_section = true;
}

void Checks::end_section(Path& path) {
  Ledger& ledger = path.ledger;
  ledger.section_depth = std::max(ledger.section_depth - 1, 0);
  if (ledger.section_depth == 0) ledger.logs.clear();
  for (Protected& log : ledger.logs) log.is_sure = false;
}

void Checks::commit(Path& path, Site site) {
  Ledger& ledger = path.ledger;
  ledger.stage = Stage::committed;
  if (ledger.transaction_depth > 1 || ledger.is_in_callers_transaction) return;
  // It flushes all that is in its log.
  settle(path, site, [&](const Write& write) {
    return write.flush || llvm::any_of(ledger.logs, [&](const Protected& log) {
             return geometry(path).overlap(write.range, log.range) != Overlap::none;
           });
  });
  ledger.logs.clear();
  ledger.idle_fence = {};
}

}  // namespace perdure::lint
