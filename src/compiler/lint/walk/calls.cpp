// Calls: which are followed, and what is assumed of the others.

#include "compiler/lint/program/names.hpp"
#include "compiler/lint/walk/walker.hpp"

namespace perdure::lint {
namespace {

/// Deeper than this, only small helpers and libraries are followed, for as far again.
constexpr unsigned deepest_call = 32;
/// A function that only computes a number is followed if it has no loop, and at most so many instructions.
constexpr unsigned largest_followed_formula = 96;
/// A function that takes more steps, and finishes its own work, is followed only for its first callers.
constexpr std::uint64_t cheap_steps = 1500;
constexpr unsigned enough_visits = 3;

unsigned times_active(const Frame* frame, const Callee& callee) {
  unsigned times = 0;
  for (; frame != nullptr; frame = frame->call.frame) times += frame->callee == &callee ? 1 : 0;
  return times;
}

bool is_at_rest(const State& state) {
  const Ledger& ledger = state.ledger;
  return ledger.writes.empty() && !ledger.is_in_transaction() && ledger.transaction_depth == 0 &&
         ledger.section_depth == 0 && ledger.logs.empty();
}

/// Whether a recursive call has logged a node shows in the shape that it leaves, as when a child has become
/// too small. That is beyond the checker, so what it logs on one path counts on all.
void share_logs(States& states, const Frame& frame) {
  std::vector<Protected> made;
  for (const State& state : states) {
    llvm::copy_if(state.ledger.logs, std::back_inserter(made),
                  [&](const Protected& log) { return frame.holds(log.site.frame); });
  }
  for (State& state : states) state.ledger.add_possible_logs(made);
}

}  // namespace

const Callee* Walker::function_at(Term pointer) {
  const Atom* atom = pointer.as_atom();
  if (atom == nullptr) return nullptr;
  if (atom->kind == Kind::result && atom->right == 1) return static_cast<const Callee*>(atom->subject);
  const auto* function = atom->kind == Kind::global
                             ? llvm::dyn_cast<llvm::Function>(static_cast<const llvm::Value*>(atom->subject))
                             : nullptr;
  return function != nullptr ? program_.callees_of(*function).front() : nullptr;
}

States Walker::call(Site site, States states) {
  const auto& instruction = llvm::cast<llvm::CallBase>(*site.instruction);
  if (instruction.doesNotReturn()) {
    const bool is_success = is_among(instruction.getCalledOperand()->getName(), "exit _exit _Exit");
    for (State& state : states) {
      if (is_success && value_of(state, *site.frame, *instruction.getArgOperand(0)) == 0)
        checks_.finish(state, site);
    }
    return {};
  }

  const Callees& candidates = program_.callees_of(instruction);
  if (!instruction.isIndirectCall() && candidates.size() == 1)
    return call(site, *candidates.front(), std::move(states));
  std::vector<std::pair<const Callee*, States>> groups;
  const auto send = [&](const Callee* callee, const State& state) {
    const auto group = llvm::find_if(groups, [&](const auto& one) { return one.first == callee; });
    (group != groups.end() ? *group : groups.emplace_back(callee, States())).second.push_back(state);
  };
  for (const State& state : states) {
    const Callee* known = instruction.isIndirectCall()
                              ? function_at(value_of(state, *site.frame, *instruction.getCalledOperand()))
                              : nullptr;
    for (const Callee* callee : known != nullptr ? Callees{known} : candidates) send(callee, state);
  }
  states.clear();
  for (auto& [callee, group] : groups) llvm::append_range(states, call(site, *callee, std::move(group)));
  reduce(states);
  return states;
}

States Walker::call(Site site, const Callee& callee, States states) {
  if (callee.model != nullptr && !callee.model->empty()) return follow_model(site, callee, std::move(states));
  if (callee.definition == nullptr) {
    for (State& state : states)
      callee.model != nullptr ? pass_over(state, site, callee) : call_unknown(state, site, callee);
    return states;
  }

  const Effect effect = pass_.effects.of(callee);
  const Body& body = program_.body_of(*callee.definition);
  const llvm::Type& type = *site.instruction->getType();
  const bool is_formula = effect.is_pure() && !type.isPointerTy() && !type.isAggregateType() &&
                          (type.isVoidTy() || body.has_loops() || body.size() > largest_followed_formula);
  const bool is_sorting = callee.is_standard && has_word(unqualified(callee.name), "sort nth");
  const bool is_librarys =
      !callee.is_users && (effect.leaves_headers || is_sorting) && !callee.name.starts_with("perdure::");
  if (is_formula || is_librarys) {
    for (State& state : states) pass_over(state, site, callee);
    return states;
  }
  if (can_skip(callee, states)) return skip(site, callee, std::move(states));
  const bool is_too_far = effort() > 2 * pass_.step_budget || site.frame->depth >= deepest_call;
  if (is_too_far && callee.is_users && effect.writes) return leave_out(site, callee, std::move(states));
  const auto arguments = [&](const State& state) {
    Arguments values;
    for (const llvm::Use& argument : llvm::cast<llvm::CallBase>(site.instruction)->args()) {
      values.push_back(value_of(state, *site.frame, *argument));
    }
    return values;
  };
  return enter(site, callee, std::move(states), arguments, true);
}

States Walker::skip(Site site, const Callee& callee, States states) {
  for (State& state : states) {
    pass_over(state, site, callee);
    if (pass_.effects.of(callee).fences) checks_.fence(state, site, Fence::implied);
    state.memory.forget_numbers(time_);
    state.ledger.flushes.clear();
    state.ledger.idle_fence = {};
  }
  return states;
}

States Walker::leave_out(Site site, const Callee& callee, States states) {
  const Effect effect = pass_.effects.of(callee);
  const bool is_whole_operation = (effect.flushes && effect.fences) || effect.opens_transaction;
  if (is_whole_operation) {
    pass_.left_out.insert(&callee);
  } else if (!pass_.entries.contains(&callee)) {
    add_gap_for_entry();
  }
  // There is no telling what it would have logged.
  if (effect.logs)
    std::erase_if(states, [](const State& state) {
      return state.ledger.is_in_transaction() || state.ledger.section_depth > 0;
    });
  for (State& state : states) {
    const std::size_t owed = state.ledger.writes.size();
    for (const Term argument : effect.flushes ? arguments_of(state, site) : Arguments())
      checks_.lose_track(state, argument);
    if (state.ledger.writes.size() < owed) add_gap_for_entry();
  }
  return skip(site, callee, std::move(states));
}

bool Walker::can_skip(const Callee& callee, const States& states) const {
  const Visits visits = pass_.visits.lookup(&callee);
  return visits.count >= (is_tired() ? 1 : enough_visits) && visits.most_steps > cheap_steps &&
         !visits.leaves_work && llvm::all_of(states, is_at_rest);
}

States Walker::enter(Site site, const Callee& callee, States states,
                     llvm::function_ref<Arguments(const State&)> arguments, bool keeps_result) {
  // The paths on which a recursion ends sooner stand for the deeper ones.
  const unsigned most_active = !callee.is_users ? 4 : is_tired() ? 2 : 3;
  if (site && times_active(site.frame, callee) >= most_active) {
    recursive_.insert(&callee);
    return {};
  }
  const unsigned depth = site ? site.frame->depth + 1 : 0;
  if (depth > 2 * deepest_call) {
    add_gap_for_entry();
    return {};
  }

  const Frame& frame = frames_.emplace_back(Frame{&callee, &program_.body_of(*callee.definition), site, depth,
                                                  site && pass_.effects.is_wrapper(callee)});
  const bool was_at_rest = llvm::all_of(states, is_at_rest);
  for (State& state : states) {
    const Arguments values = arguments(state);
    for (const auto& [parameter, value] : llvm::zip(callee.definition->args(), values))
      bind_parameter(state, frame, parameter, value);
  }
  Activation active = {.frame = frame};
  if (keeps_result) active.result = slot_of(*site.frame, *site.instruction);
  active.waiting[0] = std::move(states);
  const std::uint64_t steps_before = effort();
  walk_region(active, nullptr);
  if (recursive_.contains(&callee) && site) share_logs(active.returned, frame);
  reduce(active.returned);

  Visits& visits = pass_.visits[&callee];
  visits.most_steps = std::max(visits.most_steps, effort() - steps_before);
  if (site && was_at_rest) {
    ++visits.count;
    visits.leaves_work |= !llvm::all_of(active.returned, is_at_rest);
  }
  return std::move(active.returned);
}

void Walker::bind_parameter(State& state, const Frame& frame, const llvm::Argument& parameter, Term value) {
  state.set(slot_of(frame, parameter), value);
  if (!parameter.getType()->isPointerTy() || !frame.callee->is_users) return;
  const llvm::Function& function = frame.body->function();
  const llvm::DIType* type = declared_type(function, static_cast<int>(parameter.getArgNo()));
  shapes_.see_object(as_address(value), program_.layouts().pointee_of(type, *function.getParent()));
}

void Walker::pass_over(State& state, Site site, const Callee& callee) {
  const auto& instruction = llvm::cast<llvm::CallBase>(*site.instruction);
  const bool may_write =
      !instruction.onlyReadsMemory() && !callee.name.starts_with("llvm.") &&
      (callee.definition == nullptr || pass_.effects.of(callee).writes || !callee.is_users);
  Term summary;
  for (const llvm::Use& argument : instruction.args()) {
    if (argument->getType()->isMetadataTy()) continue;
    const Term value = value_of(state, *site.frame, *argument);
    summary = summary * 3 + value;
    if (!may_write || value.base() == nullptr || value.base()->kind != Kind::stack) continue;
    const auto* field = llvm::dyn_cast<llvm::GetElementPtrInst>(argument.get());
    const bool is_one_field = field != nullptr && field->getSourceElementType()->isStructTy();
    const Term size =
        is_one_field ? stored_size(*instruction.getModule(), field->getResultElementType()) : endless;
    state.memory.smear({value, size}, false, time_, {shapes_, state.knowledge});
  }
  if (instruction.getType()->isVoidTy()) return;

  // Two calls with the same arguments may give the same result.
  const bool is_repeatable = callee.definition != nullptr && pass_.effects.of(callee).is_pure();
  const Atom& result = callee.returned != nullptr
                           ? terms_.atom(Kind::result, callee.returned, {}, 1)
                           : terms_.atom(Kind::result, &callee, is_repeatable ? summary : 0, {}, time_);
  result.is_pointer = instruction.getType()->isPointerTy();
  result.is_foreign =
      callee.is_standard || callee.name.starts_with("perdure::") || callee.name.starts_with("__");
  if (result.is_pointer && !result.is_foreign) result.label = {&instruction};
  state.set(slot_of(*site.frame, instruction), result.term);
}

void Walker::call_unknown(State& state, Site site, const Callee& callee) {
  const auto& instruction = llvm::cast<llvm::CallBase>(*site.instruction);
  const bool is_named = !instruction.isIndirectCall() && !instruction.isInlineAsm();
  const std::string what = is_named ? "'" + callee.name + "', which has no definition" : callee.name;
  pass_over(state, site, callee);
  if (is_named && callee.is_allocator && instruction.getType()->isPointerTy()) {
    const bool sounds_persistent = llvm::StringRef(callee.name).starts_with_insensitive("pm") ||
                                   llvm::StringRef(callee.name).starts_with_insensitive("nv");
    return state.set(slot_of(*site.frame, instruction),
                     new_block(state, site, sounds_persistent ? Origin::durable : Origin::none, 1));
  }
  // A hash or a comparison only reads.
  const bool sounds_like_persisting =
      contains_any(callee.name, "flush persist fence drain barrier sync clwb commit log");
  if (is_named && !sounds_like_persisting && !instruction.use_empty() &&
      !instruction.getType()->isIntegerTy(32))
    return;

  bool is_in_doubt = false;
  for (const Term argument : arguments_of(state, site)) {
    if (checks_.lose_track(state, argument)) is_in_doubt = true;
  }
  if (is_in_doubt) add_gap(site, "persistent memory is passed to " + what);
  if (!sounds_like_persisting && (is_named || !instruction.arg_empty())) return;
  if (llvm::any_of(state.ledger.writes, [](const Write& write) { return static_cast<bool>(write.flush); })) {
    add_gap(site, "a call of " + what + (is_named ? "," : "") + " is taken for a fence");
  }
  checks_.fence(state, site, Fence::implied);
  state.ledger.idle_fence = {};
}

}  // namespace perdure::lint
