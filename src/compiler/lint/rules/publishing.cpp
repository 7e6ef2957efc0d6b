// The rules about writes that make others reachable: a pointer to an object, and a count that moves past one.

#include "compiler/lint/rules/checks.hpp"

namespace perdure::lint {
namespace {

/// Whether `address` is computed from `cursor`, and lies at or past it.
bool follows_cursor(Term address, Term cursor) {
  const Part last = cursor.parts().back();
  const std::int64_t factor = address.factor_of(*last.atom);
  if (factor == 0) {
    // A ring's index.
    return cursor.as_atom() != nullptr && llvm::any_of(address.parts(), [&](const Part& part) {
             return part.atom->kind == Kind::operation && part.atom->left == cursor;
           });
  }
  const Term rest = address - cursor * (factor / last.factor);
  return factor / last.factor > 0 && rest.constant >= 0 &&
         llvm::all_of(rest.parts(), [](const Part& part) { return part.factor > 0; });
}

}  // namespace

bool Checks::lies_in_object(const Write& write, Term pointer, bool may_be_index) const {
  if (pointer.is_constant()) return false;
  const Atom* base = pointer.base();
  if (base != nullptr && base->is_allocation() && pointer == base->term) {
    return write.range.start.base() == base;
  }
  const auto is_at = [&](Term object, std::int64_t size) {
    return stands_for(pointer, object) || (may_be_index && stands_for(pointer * size, object));
  };
  const Members members = shapes_.members_at(write.address);
  if (llvm::any_of(members, [&](const Member& member) { return is_at(member.object, member.layout->size); }))
    return true;
  if (!members.empty()) return false;
  // Plain bytes, which may follow a header.
  const Term header = write.address.variable() + pointer.constant;
  const std::int64_t offset = (write.address - header).constant;
  return is_at(write.address, 1) || (offset >= 0 && offset <= line_bytes && is_at(header, 1));
}

std::vector<Term> Checks::mark_published(Path& path, Term object) {
  std::vector<Term> reached = {object};
  Ledger& ledger = path.ledger;
  const auto points_at = [&](Term pointer, Term fresh) {
    return stands_for(pointer, fresh) || stands_for(fresh, pointer) ||
           (pointer.join() != 0 && geometry(path).may_be_same(pointer, fresh));
  };
  for (std::size_t next = 0; next < reached.size(); ++next) {
    const Term pointer = reached[next];
    std::vector<Term> taken;
    std::erase_if(ledger.unpublished, [&](Term fresh) {
      if (points_at(pointer, fresh)) taken.push_back(fresh);
      return points_at(pointer, fresh);
    });
    for (const Term fresh : taken) {
      const auto is_inside = [&](Term address) { return lies_in(address, fresh); };
      std::erase_if(ledger.doubts, [&](const Doubt& doubt) { return is_inside(doubt.object); });
      std::erase_if(ledger.claims, [&](const Claim& claim) { return is_inside(claim.sentinel.object); });
      std::erase_if(hidden_writes_, [&](const std::pair<Term, Site>& write) {
        if (is_inside(write.first)) excuse(write.second, object_is_unpublished);
        return is_inside(write.first);
      });
      for (const Memory::Cell& cell : path.memory.cells()) {
        const auto is_pointed_at = [&](Term other) { return points_at(cell.value, other); };
        if (is_inside(cell.address) && llvm::any_of(ledger.unpublished, is_pointed_at))
          reached.push_back(cell.value);
      }
    }
  }
  return reached;
}

void Checks::check_pointer(const Event& event, Term pointer) {
  Path& path = event.path;
  const Term address = event.store.range.start;

  const bool is_declared = llvm::any_of(event.members, [](const Member& member) {
    return member.field != nullptr && member.field->is_durable;
  });
  const bool is_hidden = is_unpublished(path, event.holder());
  if (pointer.is_constant() || (is_hidden && !is_declared)) return;

  const std::size_t unpublished_before = path.ledger.unpublished.size();
  const std::vector<Term> objects = is_hidden ? std::vector{pointer} : mark_published(path, pointer);
  const bool is_new = path.ledger.unpublished.size() < unpublished_before;
  const Write own = {.range = event.store.range, .site = event.site, .address = address};
  if (lies_in_object(own, pointer, false)) return;
  std::vector<const Write*> owed;
  for (const Write& write : path.ledger.writes) {
    const auto is_in = [&](Term object) { return lies_in_object(write, object, is_declared); };
    if (counts(write) && llvm::any_of(objects, is_in) && !share_a_line(write.range, event.store.range))
      owed.push_back(&write);
  }
  // The links of an object that is in use change in an order of their own.
  const Atom* source = pointer.as_atom();
  const bool is_given = pointer.base() != nullptr && pointer.base()->kind == Kind::parameter;
  const bool is_followed = source != nullptr && source->is_pointer && source->kind == Kind::loaded;
  const bool has_data = llvm::any_of(owed, [](const Write* write) { return !write->holds_pointer; });
  const bool looks_new = is_new || (has_data && (is_given || (owed.size() >= 2 && !is_followed)));
  if (owed.empty() || !(is_declared || looks_new)) return;
  const Write& first = *owed.front();
  const Members targets = shapes_.members_at(first.address);
  const std::string object =
      targets.empty()
          ? "what it points at"
          : "the " + describe(targets.front().object, targets.front().layout->size) + " that it points at";
  Suspicion suspicion = suspect(Rule::durability, event.site,
                                describe(address) + " is written before " + object + " is durable");
  blame(suspicion, first);
  for (const Write* write : owed) suspicion.explains.push_back(write->site.instruction);
  doubt(event, std::move(suspicion), !is_declared);
}

void Checks::check_cursor(const Event& event) {
  const Store& store = event.store;
  if (!store.old_value || store.old_value->is_constant() || store.values.size() != 1 ||
      event.site.frame->callee->is_allocator)
    return;
  const Term change = store.values.front() - *store.old_value;
  if (change == 0 || change.base() != nullptr || event.path.knowledge.range_as_offset(change).low < 0 ||
      event.members.empty() || is_unpublished(event.path, event.members.front().object)) {
    return;
  }
  // A count that the program never flushes for its own sake is only a hint.
  const Field* cursor = event.members.back().field;
  if (cursor == nullptr || !classes_.is_flushed_alone(*cursor)) return;
  for (const Write& write : event.path.ledger.writes) {
    if (write.is_unsure || !follows_cursor(write.address, *store.old_value) ||
        may_share_a_line(write.range, store.range))
      continue;
    Suspicion suspicion = suspect(
        Rule::pair, event.site,
        describe(store.range.start) + " moves past " + describe(write.address) + " before that is durable");
    blame(suspicion, write);
    for (const Write& other : event.path.ledger.writes) {
      if (follows_cursor(other.address, *store.old_value))
        suspicion.explains.push_back(other.site.instruction);
    }
    return doubt(event, std::move(suspicion), true);
  }
}

void Checks::publish(Path& path, Site site, Term object) {
  if (evidence_ != nullptr) return;
  const Site own = users_site(site, program_.sources());
  std::vector<Term> objects = object == 0 ? path.ledger.unpublished : std::vector{object};
  for (const Term published : objects) {
    if (published.base() == nullptr || published.base()->origin != Origin::pool) continue;
    mark_published(path, published);
    std::optional<Suspicion> suspicion;
    std::erase_if(path.ledger.writes, [&](const Write& write) {
      if (write.address.base() != published.base()) return false;
      if (!suspicion && counts(write)) {
        suspicion = suspect(
            Rule::durability, write.site,
            "the write to " + describe(write.address) + " is not durable when its object is published");
        blame(*suspicion, write);
        suspicion->finding.notes.push_back({locate(own), "the object is published here"});
      }
      return findings_.is_on(Rule::durability);
    });
    if (suspicion) findings_.add(std::move(*suspicion));
  }
}

}  // namespace perdure::lint
