// The rules about sentinels and their data: pair and sentinel.

#include "compiler/lint/program/names.hpp"
#include "compiler/lint/rules/checks.hpp"

namespace perdure::lint {
namespace {

constexpr std::size_t most_doubts = 48;

/// Clearing a flag or a bit, or lowering a count vouches for nothing new.
bool retracts(const Store& store) {
  if (!store.values.empty() && llvm::all_of(store.values, [](Term value) { return value == 0; })) return true;
  if (!store.old_value || store.values.size() != 1) return false;
  const Atom* masked = store.values.front().as_atom();
  if (masked != nullptr && masked->kind == Kind::operation && masked->detail == llvm::Instruction::And) {
    return masked->left == *store.old_value || masked->right == *store.old_value;
  }
  const Term change = store.values.front() - *store.old_value;
  return !store.old_value->is_constant() && change.is_constant() && change.constant < 0;
}

/// With no annotation, only such a write is surely the data that a flag is about.
bool looks_like_payload(const Range& range, const Members& members) {
  const auto holds_payload = [](const Member& member) {
    return member.field != nullptr &&
           (member.field->element_size != 0 || has_word(member.field->name, "data value payload key"));
  };
  return !range.size.is_constant() || range.size.constant > 8 || llvm::any_of(members, holds_payload);
}

/// Two loops are taken to go over the same elements.
bool is_same_object(Term one, Term other) {
  return one == other ||
         (one.is_vague() && other.is_vague() && one.base() == other.base() && one.sum != other.sum);
}

bool is_named(const Member& member, const Member& sentinel, llvm::StringRef name) {
  if (member.layout == sentinel.layout) {
    const llvm::StringRef field = name.contains('.') ? name.split('.').second : name;
    const bool is_whole = !name.contains('.') && member.layout->answers_to(name);
    return is_same_object(member.object, sentinel.object) && (is_whole || member.field->name == field);
  }
  const auto [type, field] = name.split('.');
  return member.layout->answers_to(type) && (field.empty() || member.field->name == field);
}

}  // namespace

bool Checks::vouches_for(const Member& sentinel, Term address) const {
  const std::vector<std::string>& names = sentinel.field->vouches_for;
  const bool is_data = llvm::any_of(shapes_.members_at(address), [&](const Member& member) {
    if (member.field == nullptr || member.field == sentinel.field || member.field->is_volatile) return false;
    if (names.empty())
      return member.layout == sentinel.layout && is_same_object(member.object, sentinel.object);
    return llvm::any_of(names, [&](const std::string& name) { return is_named(member, sentinel, name); });
  });
  // A field that is named may point at the data.
  const Atom* base = address.base();
  return is_data || (base != nullptr && llvm::any_of(sentinel.layout->fields, [&](const Field& field) {
                       return base->label == Label{&field} && llvm::is_contained(names, field.name);
                     }));
}

void Checks::doubt(const Event& event, Suspicion suspicion, bool is_inferred, const Field* sentinel) {
  Ledger& ledger = event.path.ledger;
  const Term holder = event.holder();
  trace(suspicion.finding, event.site);
  const bool is_reachable = !is_unpublished(event.path, holder);
  const Atom* base = holder.base();
  // A helper may be filling in an object that its caller has yet to publish.
  if (base != nullptr && base->kind == Kind::parameter)
    suspicion.excuses = object_is_unpublished | target_is_volatile;
  if ((is_reachable && !is_inferred) || ledger.doubts.size() >= most_doubts)
    return findings_.add(std::move(suspicion));
  ledger.doubts.push_back(
      {holder, std::make_shared<const Suspicion>(std::move(suspicion)), is_inferred, sentinel});
}

void Checks::check_guard(const Event& event, Claim& claim) {
  const Range place = claim.sentinel.range_of(*claim.sentinel.field);
  const Range& range = event.store.range;
  if (claim.unguarded || share_a_line(place, range) || range.start == place.start ||
      vouches_for(claim.sentinel, range.start) || is_unpublished(event.path, range.start)) {
    return;
  }
  for (const Write& write : event.path.ledger.writes) {
    if (write.site != claim.site || write.is_unsure) continue;
    Suspicion suspicion = suspect(Rule::pair, event.site,
                                  describe(range.start) + " is written before " + describe(place.start) +
                                      ", which guards it, is durable");
    blame(suspicion, write);
    claim.unguarded = std::make_shared<const Suspicion>(std::move(suspicion));
  }
}

void Checks::check_retirement(const Event& event, const Claim& record) {
  if (event.store.values.front() != 0 || is_unpublished(event.path, record.sentinel.object)) return;
  if (record.unguarded) findings_.add(*record.unguarded);
  for (const Write& write : event.path.ledger.writes) {
    if (write.is_unsure || write.range == event.store.range || vouches_for(record.sentinel, write.address) ||
        share_a_line(write.range, event.store.range))
      continue;
    Suspicion suspicion = suspect(
        Rule::pair, event.site,
        describe(event.store.range.start) + " is cleared before " + describe(write.address) + " is durable");
    blame(suspicion, write);
    return findings_.add(std::move(suspicion));
  }
}

void Checks::check_copy(const Event& event, const Member& target) {
  const Range& range = event.store.range;
  for (const Field& field : target.layout->fields) {
    const Range place = Member{target.object, target.layout, &field}.range_of(field);
    if (field.sentinel != Sentinel::declared || geometry(event.path).overlap(place, range) != Overlap::all ||
        share_a_line(range, place))
      continue;
    const Term value = event.path.memory.load(*event.store.source + (place.start - range.start), field.size,
                                              geometry(event.path));
    if (!value.is_constant() || value == 0) continue;
    doubt(event,
          suspect(Rule::pair, event.site,
                  describe(place.start) + " is set by the same copy that writes its data"),
          false);
  }
}

void Checks::check_sentinel(const Event& event, const Member& sentinel) {
  Ledger& ledger = event.path.ledger;
  const bool is_inferred = sentinel.field->sentinel == Sentinel::by_name;
  std::optional<Claim> earlier;
  std::erase_if(ledger.claims, [&](const Claim& claim) {
    if (claim.sentinel.field != sentinel.field ||
        !geometry(event.path).may_be_same(claim.sentinel.object, sentinel.object))
      return false;
    if (claim.sentinel.object == sentinel.object) earlier = claim;
    // Another value is another state, and the earlier one may have meant "being written".
    if (claim.late_write && event.store.values.size() == 1 &&
        event.store.old_value == event.store.values.front())
      report_claim(claim);
    return true;
  });
  if (retracts(event.store)) {
    if (earlier) check_retirement(event, *earlier);
    return;
  }
  if (is_inferred && is_unpublished(event.path, sentinel.object)) return;

  const Rule rule = findings_.is_on(Rule::pair) ? Rule::pair : Rule::sentinel;
  std::optional<Suspicion> suspicion;
  bool had_data = llvm::any_of(
      ledger.flushes, [&](const Protected& flush) { return vouches_for(sentinel, flush.range.start); });
  for (const Write& write : ledger.writes) {
    if (!vouches_for(sentinel, write.address) && !vouches_for(sentinel, write.range.start)) continue;
    had_data = true;
    const bool is_safe = is_inferred ? may_share_a_line(write.range, event.store.range)
                                     : share_a_line(write.range, event.store.range);
    const bool is_unrelated = is_inferred && has_word(sentinel.field->name, "bitmap") &&
                              !looks_like_payload(write.range, shapes_.members_at(write.address));
    if (is_safe || is_unrelated || !counts(write)) continue;
    if (suspicion) {
      suspicion->explains.push_back(write.site.instruction);
      continue;
    }
    suspicion = suspect(
        rule, event.site,
        describe(event.store.range.start) + " is written before " + describe(write.address) + " is durable");
    blame(*suspicion, write);
  }
  if (suspicion) doubt(event, std::move(*suspicion), is_inferred, sentinel.field);
  // Bits and magic numbers are often set first, to claim the room.
  if (!is_inferred || !has_word(sentinel.field->name, "bitmap token tokens magic occupied use")) {
    ledger.claims.push_back({sentinel, event.site, had_data});
  }
}

void Checks::check_data(const Event& event, const Member& data) {
  Ledger& ledger = event.path.ledger;
  const Range& range = event.store.range;
  for (const Field& field : data.layout->fields) {
    const Member sentinel = {data.object, data.layout, &field};
    if (field.sentinel != Sentinel::declared || !vouches_for(sentinel, range.start) ||
        is_unpublished(event.path, data.object))
      continue;
    const auto is_claimed = [&](const Claim& claim) {
      return claim.sentinel.field == &field && claim.sentinel.object == data.object;
    };
    const auto claim = llvm::find_if(ledger.claims, is_claimed);
    const bool is_set = claim != ledger.claims.end();
    // The next element of an array may be written while the count is on its way.
    if (is_set && ((claim->late_write && findings_.is_on(Rule::sentinel)) || data.field->element_size != 0))
      continue;
    for (const Write& write : ledger.writes) {
      const Range place = sentinel.range_of(field);
      if (geometry(event.path).overlap(write.range, place) != Overlap::all || !counts(write) ||
          share_a_line(write.range, range))
        continue;
      Suspicion suspicion =
          suspect(Rule::pair, event.site,
                  describe(range.start) + " is written before " + describe(write.address) + " is durable");
      blame(suspicion, write);
      return doubt(event, std::move(suspicion), false);
    }
  }
}

void Checks::check_order(const Event& event) {
  Ledger& ledger = event.path.ledger;
  const Store& store = event.store;
  const Member* sentinel = nullptr;
  for (const Member& member : event.members) {
    if (!store.is_only_to(member)) continue;
    if (member.field->sentinel == Sentinel::no) continue;
    sentinel = &member;
    // A commit record may be what makes the earlier writes count.
    std::erase_if(ledger.doubts, [&](const Doubt& doubt) {
      return doubt.is_inferred && doubt.sentinel != member.field &&
             doubt.suspicion->subject != event.site.instruction;
    });
  }

  const std::pair hidden = {event.holder(), event.site};
  if (event.site.frame->call && is_unpublished(event.path, hidden.first) &&
      !llvm::is_contained(hidden_writes_, hidden)) {
    hidden_writes_.push_back(hidden);
  }

  const bool clears = retracts(store);
  for (Claim& claim : ledger.claims) {
    check_guard(event, claim);
    if (claim.late_write || clears || !vouches_for(claim.sentinel, store.range.start)) continue;
    const auto is_rewrite = [&](const auto& earlier) {
      return geometry(event.path).overlap(store.range, earlier.range) != Overlap::none;
    };

    if (claim.had_data && (store.holds_pointer() || llvm::any_of(ledger.flushes, is_rewrite) ||
                           llvm::any_of(ledger.writes, is_rewrite)))
      continue;
    if (claim.sentinel.field->sentinel == Sentinel::by_name &&
        (claim.had_data || !looks_like_payload(store.range, event.members)))
      continue;
    claim.late_write = event.site;
    claim.late_address = store.range.start;
  }

  if (sentinel != nullptr) check_sentinel(event, *sentinel);
  for (const Member& member : event.members) {
    if (&member != sentinel && member.layout->is_annotated && store.is_only_to(member))
      check_data(event, member);
    if (store.source && member.layout->is_annotated && !store.is_only_to(member)) check_copy(event, member);
  }
  for (const Term value : store.values) {
    const bool is_self_relative = value.factor_of(*store.range.start.base()) == -1;
    check_pointer(event, is_self_relative ? value + store.range.start : value);
  }
  if (sentinel == nullptr) check_cursor(event);
}

}  // namespace perdure::lint
