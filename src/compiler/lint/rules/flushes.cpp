// Write-backs and fences, and the rules about them: double-flush, short-flush and extra-fence.

#include <llvm/IR/Instructions.h>

#include "compiler/lint/rules/checks.hpp"

namespace perdure::lint {
namespace {

constexpr std::size_t most_flushes = 24;

/// A flush of whole lines is the same for an address and for the start of its line.
Term without_line_offsets(Term term) {
  Term plain = term;
  for (const Part& part : term.parts()) {
    const Atom& atom = *part.atom;
    if (atom.is_about_lines && atom.bounds.high < line_bytes && atom.kind == Kind::operation) {
      plain = plain - atom.term * part.factor;
    }
  }
  return plain;
}

/// The size of the field or variable whose address the call is given, unless that is an array.
std::optional<std::int64_t> named_size(const llvm::Instruction& call) {
  for (const llvm::Value* argument : llvm::reverse(llvm::cast<llvm::CallBase>(call).args())) {
    while (const auto* outer = llvm::dyn_cast<llvm::Instruction>(argument)) {
      const auto* annotation = llvm::dyn_cast<llvm::CallBase>(outer);
      if (!outer->isCast() &&
          (annotation == nullptr || annotation->getIntrinsicID() != llvm::Intrinsic::ptr_annotation))
        break;
      argument = outer->getOperand(0);
    }
    const auto* element = llvm::dyn_cast<llvm::GetElementPtrInst>(argument);
    if (element != nullptr && !element->getName().starts_with("arraydecay")) {
      return call.getModule()
          ->getDataLayout()
          .getTypeAllocSize(element->getResultElementType())
          .getKnownMinValue();
    }
    // A constant does not tell a struct from its first field.
    if (llvm::isa<llvm::GlobalVariable, llvm::ConstantExpr>(argument)) return 0;
  }
  return std::nullopt;
}

}  // namespace

Range Checks::lines_of(const Range& range, bool is_one_line) const {
  const Alignment first = alignment_of(range.start);
  if (is_one_line && first.modulus < line_bytes) {
    // The line begins at most here if the struct begins one, and ends at most there.
    const std::int64_t offset = shapes_.offset_in_struct(range.start) % line_bytes;
    return {range.start - offset, offset + line_bytes};
  }
  Range lines = {range.start - first.offset, range.size + first.offset};
  if (lines.size.is_constant() && lines.size.constant > 0 && lines.size.constant < endless) {
    lines.size = llvm::divideCeilSigned(lines.size.constant, first.modulus) * first.modulus;
  }
  return lines;
}

std::pair<bool, bool> Checks::start_write_backs(Path& path, Site site, const Range& cover) {
  bool has_started = false;
  bool is_sure = true;
  std::vector<Write> rest;
  const Atom* base = cover.start.base();
  const bool is_from_list = base != nullptr && base->kind == Kind::loaded && base->left.base() != nullptr &&
                            (base->left.is_vague() || base->left.base()->is_foreign);
  for (Write& write : path.ledger.writes) {
    if (write.flush) continue;
    // A write from before a loop meets the flushes of all its rounds.
    Range reach = cover;
    for (const Count& count : llvm::reverse(path.counts)) {
      if (write.range.start.mentions(*count.progress)) break;
      reach = count.sweep(reach, Count::Fit::generous, shapes_).value_or(reach);
    }
    const auto is_noted = [&](Term pointer) {
      return pointer == write.address || lies_in(write.address, pointer);
    };
    const Overlap overlap = is_from_list && llvm::any_of(path.ledger.noted, is_noted)
                                ? Overlap::maybe
                                : geometry(path).overlap(write.range, reach);
    if (overlap == Overlap::none) continue;
    has_started = true;
    is_sure &= overlap != Overlap::maybe;
    if (overlap == Overlap::part) {
      const std::size_t rest_before = rest.size();
      for (const Range& left : geometry(path).uncovered(write.range, reach)) {
        // Two flushes of parts of an array may add up to all of it.
        if (left == write.range && write.missed_by) continue;
        shapes_.see_alike(left.start, write.range.start);
        rest.push_back(write);
        rest.back().range = left;
        rest.back().missed_by = site;
        rest.back().miss = Miss::too_short;
      }
      // The part that is flushed says nothing of whether the write is ever made durable.
      if (rest.size() > rest_before) write.site = {};
    }
    write.flush = site;
  }
  std::erase_if(path.ledger.writes, [](const Write& write) { return !write.site; });
  llvm::append_range(path.ledger.writes, rest);
  return {has_started, is_sure};
}

void Checks::find_misses(Path& path, Site site, const Range& range, bool has_started) {
  const Atom* base = range.start.base();
  const Term pointee = path.memory.load(range.start, 8, geometry(path));
  const Members targets = shapes_.members_at(pointee);
  const Members members = shapes_.members_at(range.start);
  const bool has_pointees_size = !targets.empty() && range.size == targets.front().layout->size &&
                                 (members.empty() || members.front().object != range.start ||
                                  range.size != members.front().layout->size);
  const bool is_stack = base != nullptr && base->kind == Kind::stack;
  const std::optional<std::int64_t> named = named_size(*callers_site(site, program_.sources()).instruction);
  const bool exceeds_pointer = !range.size.is_constant() || range.size.constant > 8;
  const bool is_of_slot =
      is_stack ||
      (exceeds_pointer && (has_pointees_size || (!has_started && (members.empty() || named == 8))));
  const bool may_mean_object =
      !named || (*named > 8 && range.size.is_constant() && range.size.constant < *named);
  const auto array = shapes_.array_around(range.start);

  bool has_missed = false;
  for (Write& write : path.ledger.writes) {
    if (write.flush) continue;
    const auto holds_write = [&](const Member& member) {
      const Field* first = member.layout->field_at(0);
      return member.object == range.start &&
             !(exceeds_pointer && first != nullptr && range.size == first->size);
    };
    const bool is_in_same =
        llvm::any_of(shapes_.members_at(write.address), holds_write) ||
        (array && array->start == range.start && shapes_.array_around(write.address) == array);
    const bool is_in_pointee = is_of_slot && lies_in_object(write, pointee, false);
    const Memory::Cell* link = write.range.size == range.size ? path.memory.find(write.range.start) : nullptr;
    const bool is_its_link = link != nullptr && link->value == range.start && !has_started;
    if (!is_in_pointee && !is_its_link && !(may_mean_object && is_in_same)) continue;
    write.missed_by = site;
    write.miss = is_in_pointee ? Miss::pointer_for_object
                 : is_its_link ? Miss::object_for_pointer
                               : Miss::too_short;
    has_missed = true;
  }
  if (is_stack && !has_missed && members.empty() && pointee.base() != nullptr) {
    findings_.add(suspect(Rule::short_flush, callers_site(site, program_.sources()),
                          "this flushes a pointer on the stack, and not what it points at"));
  }
}

void Checks::flush(Path& path, Site site, Range range, Flush kind) {
  range = {without_line_offsets(range.start), without_line_offsets(range.size)};
  bool is_one_line = kind != Flush::bytes && range.size == 1;
  // A flush loop is one flush of all its lines.
  if (!path.counts.empty() && path.counts.back().only_persists) {
    if (const auto swept = path.counts.back().sweep(range, Count::Fit::generous, shapes_)) {
      range = {without_line_offsets(swept->start), without_line_offsets(swept->size)};
      is_one_line = false;
    }
  }
  Ledger& ledger = path.ledger;
  ledger.idle_fence = {};
  if (range.start.base() == nullptr) return;
  if (evidence_ != nullptr) {
    evidence_->uses.emplace_back(range, is_flushed);
    return;
  }

  const Range lines = lines_of(range, is_one_line);
  const auto [has_started, is_sure] = start_write_backs(path, site, lines);
  find_misses(path, site, range, has_started);
  const bool is_exact = !is_one_line || alignment_of(range.start).modulus == line_bytes;
  const Range flushed = is_one_line && is_exact ? lines : range;
  if (has_started || ledger.minds_lines != nullptr) {
    need(Rule::double_flush, site);
  } else {
    for (const Protected& earlier : llvm::reverse(ledger.flushes)) {
      if (!earlier.is_sure ||
          (geometry(path).overlap(flushed, earlier.range) != Overlap::all &&
           (is_one_line || geometry(path).overlap(earlier.range, flushed) != Overlap::all))) {
        continue;
      }
      repeat(Rule::double_flush, site, earlier.site,
             describe(range.start, range.size) + " is flushed again, with no write in between",
             "it is flushed here first");
      break;
    }
  }

  const Members members = shapes_.members_at(range.start);
  std::erase_if(ledger.flushes, [&](const Protected& earlier) { return earlier.range == flushed; });
  if (ledger.flushes.size() >= most_flushes) ledger.flushes.erase(ledger.flushes.begin());
  ledger.flushes.push_back(
      {flushed, site, members.empty() ? nullptr : members.front().layout, is_sure || !is_one_line});
  if (kind == Flush::line_and_wait)
    settle(path, site, [&](const Write& write) { return write.flush == site; });
}

void Checks::defer_flush(const Range& range) {
  if (evidence_ != nullptr && range.start.base() != nullptr) evidence_->uses.emplace_back(range, is_flushed);
}

void Checks::sync_pages(Path& path, Site site, Term address) {
  path.ledger.idle_fence = {};
  settle(path, site, [&](const Write& write) {
    return write.flush || write.address.base() == address.base() || address.join() != 0 ||
           write.address.join() != 0;
  });
}

void Checks::settle(Path& path, Site site, llvm::function_ref<bool(const Write&)> is_durable) {
  std::erase_if(path.ledger.writes, [&](const Write& write) {
    if (!is_durable(write)) return false;
    settled_.insert(write.site.instruction);
    // What `main` goes on to do is the next operation, which is not there to finish the last one.
    const Frame* doer = callers_site(site, program_.sources()).frame;
    if (entry_.name != "main" || doer->holds(write.site.frame))
      excuse(write.site, caller_completes, site.frame);
    return true;
  });
}

void Checks::fence(Path& path, Site site, Fence kind) {
  if (evidence_ != nullptr) return;
  Ledger& ledger = path.ledger;
  settle(path, site, [](const Write& write) { return static_cast<bool>(write.flush); });
  if (kind == Fence::implied) return;
  if (!ledger.idle_fence || ledger.minds_lines != nullptr ||
      (kind == Fence::general && ledger.has_written_since_fence)) {
    need(Rule::extra_fence, site);
  } else if (kind == Fence::stores || callers_site(site, program_.sources()).frame ==
                                          callers_site(ledger.idle_fence, program_.sources()).frame) {
    repeat(Rule::extra_fence, site, ledger.idle_fence, "this fence has nothing to wait for",
           "nothing has been flushed since this one");
  }
  ledger.idle_fence = site;
  ledger.has_written_since_fence = false;
}

}  // namespace perdure::lint
