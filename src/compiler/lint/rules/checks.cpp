// What the rules have in common.

#include "compiler/lint/rules/checks.hpp"

#include <numeric>

namespace perdure::lint {
namespace {

constexpr int most_traced_calls = 3;

std::int64_t modulo(std::int64_t number, std::int64_t modulus) {
  return (number % modulus + modulus) % modulus;
}

/// The bytes from the start of the one range to the end of the other, if their distance is fixed.
std::optional<Range> span_of(const Range& one, const Range& other) {
  const Term distance = other.start - one.start;
  if (!distance.is_constant() || !one.size.is_constant() || !other.size.is_constant()) return std::nullopt;
  const std::int64_t first = std::min<std::int64_t>(distance.constant, 0);
  return Range{one.start + first,
               Term(std::max(one.size.constant, (distance + other.size).constant)) - first};
}

}  // namespace

std::string Checks::describe(Term address, Term size) const {
  const Members members = shapes_.members_at(address);
  for (const Member& member : llvm::reverse(members)) {
    if (!member.layout->is_users || member.layout->name.empty()) continue;
    const Field* field = member.field;
    const bool is_in_field = field != nullptr && !field->name.empty() &&
                             (size.is_constant() ? size.constant <= field->size : field->element_size != 0);
    if (is_in_field) return "'" + member.layout->name + '.' + field->name + "'";
    if (&member == members.begin() || (size.is_constant() && size.constant < member.layout->size)) {
      return "'" + member.layout->name + "'";
    }
  }
  const Atom* base = address.base();
  if (base != nullptr && (base->kind == Kind::global || base->kind == Kind::parameter)) {
    const std::string name = static_cast<const llvm::Value*>(base->subject)->getName().split('.').first.str();
    if (!name.empty() && !name.starts_with("_Z"))
      return (base->kind == Kind::global ? "'" : "the memory at '") + name + "'";
  }
  return "persistent memory";
}

Checks::Alignment Checks::alignment_of(Term address) const {
  Alignment best;
  const auto consider = [&](Term start, std::int64_t alignment) {
    const Term offset = address - start;
    const std::int64_t modulus =
        std::gcd(std::min(alignment, line_bytes), offset.is_constant() ? 0 : offset.sum->scale);
    if (modulus > best.modulus) best = {modulus, modulo(offset.constant, modulus)};
  };
  if (const Atom* base = address.base()) consider(base->term, base->alignment);
  for (const Member& member : shapes_.members_at(address)) {
    consider(member.object, classes_.is_aligned(*member.layout) && !shapes_.is_element(member.object)
                                ? line_bytes
                                : member.layout->alignment);
  }
  return best;
}

bool Checks::share_a_line(const Range& one, const Range& other) const {
  const auto span = span_of(one, other);
  if (!span) return false;
  const Alignment alignment = alignment_of(span->start);
  if (span->size.constant <= alignment.modulus - alignment.offset) return true;
  // One aligned word.
  const Members members = shapes_.members_at(span->start);
  const auto has_word = [](const Field& field) {
    return field.size == 8 && field.element_size == 0 && field.inner == nullptr;
  };
  return !members.empty() && llvm::any_of(members.back().layout->fields, has_word) &&
         span->size.constant <= 8 - modulo((span->start - members.back().object).constant, 8);
}

bool Checks::may_share_a_line(const Range& one, const Range& other) const {
  const auto around = [&](const Range& range) {
    const bool is_loose = shapes_.is_element(range.start) || !range.size.is_constant();
    return is_loose ? shapes_.array_around(range.start).value_or(range) : range;
  };
  auto span = span_of(one, other);
  if (!span) span = span_of(around(one), around(other));
  if (!span) return false;
  return span->size.constant <= line_bytes - modulo(shapes_.offset_in_struct(span->start), line_bytes);
}

bool Checks::lies_in(Term address, Term object) const {
  const Atom* block = object.as_atom();
  if (block != nullptr && block->kind == Kind::block) return address.base() == block;
  if (address.is_constant() || address.factor_of(*object.parts().back().atom) == 0) return false;
  return stands_for(object, address) || llvm::any_of(shapes_.members_at(address), [&](const Member& member) {
           return stands_for(object, member.object);
         });
}

bool Checks::is_unpublished(const Path& path, Term address) const {
  return llvm::any_of(path.ledger.unpublished, [&](Term fresh) {
    return lies_in(address, fresh) || (address.join() != 0 && geometry(path).may_be_same(address, fresh));
  });
}

bool Checks::counts(const Write& write) const {
  return !write.is_unsure || !settled_.contains(write.site.instruction);
}

void Checks::trace(Finding& finding, Site site) const {
  for (int calls = 0; site.frame->call && calls < most_traced_calls; ++calls) {
    const std::string& name = site.frame->callee->name;
    site = users_site(site.frame->call, program_.sources());
    if (!llvm::StringRef(name).contains("lambda") && !llvm::StringRef(name).contains('$')) {
      finding.notes.push_back({locate(site), "'" + name + "' is called here"});
    }
  }
}

void Checks::excuse(Site site, Excuse excuse, const Frame* still_active) {
  for (const Frame* frame = site.frame; frame->call && !frame->holds(still_active);
       frame = frame->call.frame) {
    if (frame->callee != &entry_) findings_.excuse(site.instruction, frame->callee, excuse);
  }
}

Suspicion Checks::suspect(Rule rule, Site site, std::string text) const {
  return {
      .finding = {rule, locate(site), std::move(text), {}}, .subject = site.instruction, .entry = &entry_};
}

void Checks::blame(Suspicion& suspicion, const Write& write) const {
  Finding& finding = suspicion.finding;
  const std::string what = describe(write.address);
  const bool is_about_write = suspicion.subject == write.site.instruction;
  if (write.missed_by && !write.flush && findings_.is_on(Rule::short_flush)) {
    const Site flush = callers_site(write.missed_by, program_.sources());
    const Note consequence = {finding.location, finding.text};
    const Term missed = shapes_.members_at(write.range.start).empty() ? write.address : write.range.start;
    std::string text = "this flush ends before it has covered " + describe(missed);
    if (write.miss == Miss::pointer_for_object)
      text = "this flushes a pointer's own address, and not what it points at";
    if (write.miss == Miss::object_for_pointer)
      text = "this flushes what " + what + " points at, and not that pointer";
    finding = {Rule::short_flush, locate(flush), text, {{locate(write.site), what + " is written here"}}};
    if (!is_about_write) finding.notes.push_back(consequence);
    suspicion.explains.push_back(write.site.instruction);
    return;
  }
  if (!is_about_write) {
    finding.notes.push_back(
        {locate(write.site), what + " is written here" + (write.flush ? "" : ", and not flushed")});
    suspicion.explains.push_back(write.site.instruction);
  }
  if (write.flush) {
    finding.notes.push_back({locate(callers_site(write.flush, program_.sources())),
                             "its write-back starts here, but no fence completes it"});
  }
}

void Checks::repeat(Rule rule, Site site, Site earlier, const std::string& text, const std::string& note) {
  Sources& sources = program_.sources();
  Site at = callers_site(site, sources);
  Site before = callers_site(earlier, sources);
  if (at == before) {
    // Both are in one call of a wrapper, or they are two rounds of a loop.
    at = users_site(site, sources);
    before = users_site(earlier, sources);
    while (at.frame != before.frame && at.frame->call && before.frame->call) {
      Site& deeper = at.frame->depth >= before.frame->depth ? at : before;
      deeper = deeper.frame->call;
    }
    if (at.instruction == before.instruction) return;
  }
  findings_.add_repeat(at.instruction, [&] {
    Finding finding = {rule, locate(at), text, {{locate(before), note}}};
    if (at.frame != before.frame) trace(finding, at.frame->depth > before.frame->depth ? at : before);
    return finding;
  });
}

void Checks::need(Rule rule, Site site) {
  const Site last = callers_site(site, program_.sources());
  for (; site != last; site = site.frame->call) findings_.add_need(rule, site.instruction);
  findings_.add_need(rule, last.instruction);
}

}  // namespace perdure::lint
