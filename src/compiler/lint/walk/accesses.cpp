// The instructions that read, write and fence.

#include <llvm/Analysis/ConstantFolding.h>
#include <llvm/TargetParser/Triple.h>

#include "compiler/lint/walk/walker.hpp"

namespace perdure::lint {
namespace {

constexpr std::int64_t word_bytes = 8;
/// Larger copies leave unknown contents.
constexpr std::int64_t largest_followed_copy = 64;
/// In a larger one, no word is taken for a pointer that is published.
constexpr std::int64_t largest_link = 32;

/// Only there does a locked instruction complete earlier write-backs, or a non-temporal store start its own.
bool is_on_x86(Site site) { return llvm::Triple(site.instruction->getModule()->getTargetTriple()).isX86(); }

/// The index in `address`, if that is a pointer plus one that is 0 or 1, as for a tree's two children.
std::optional<Part> side_in(Term address, const Knowledge& knowledge) {
  if (address.parts().size() != 2 || address.base() == nullptr) return std::nullopt;
  const Part index = address.parts()[address.parts().front().atom == address.base() ? 1 : 0];
  const Interval range = knowledge.range_of(index.atom->term);
  return range.low >= 0 && range.high <= 1 ? std::optional(index) : std::nullopt;
}

bool is_read_from(Term value, const Sum* place) {
  return value.as_atom() != nullptr && value.as_atom()->kind == Kind::loaded &&
         value.as_atom()->left.sum == place;
}

}  // namespace

Term Walker::look_up(State& state, Term address, std::int64_t size) {
  const Geometry geometry(shapes_, state.knowledge);
  const Term value = state.memory.load(address, size, geometry);
  const std::optional<Part> side =
      is_read_from(value, address.sum) ? side_in(address, state.knowledge) : std::nullopt;
  if (!side) return value;
  const Interval range = state.knowledge.range_of(side->atom->term);
  const Term first = address - side->atom->term * side->factor;
  const Term low = state.memory.load(first + range.low * side->factor, size, geometry);
  if (low == state.memory.load(first + range.high * side->factor, size, geometry) &&
      !is_read_from(low, first.sum))
    return low;

  // A store to a side that was computed apart may have gone to this one.
  for (const Memory::Cell& cell : state.memory.cells()) {
    if (cell.address.base() != address.base() || cell.address.factor_of(*side->atom) != 0 ||
        cell.value.base() == nullptr || !side_in(cell.address, state.knowledge) ||
        std::abs(cell.address.constant - address.constant) > std::abs(side->factor)) {
      continue;
    }
    const Term either =
        Join(terms_, shapes_, merger_.next_join(), state.knowledge, state.knowledge)(value, cell.value);
    state.memory.store({address, size, either, cell.time});
    return either;
  }
  return value;
}

Term Walker::load_word(State& state, Site site, Term address, std::int64_t size) {
  const Atom* base = as_address(address).base();
  if (base == nullptr) return unknown(site, Kind::result, address);
  if (base->kind == Kind::global && address.parts().size() == 1 && size <= word_bytes) {
    const auto* variable =
        llvm::dyn_cast<llvm::GlobalVariable>(static_cast<const llvm::Value*>(base->subject));
    if (variable != nullptr && variable->isConstant() && variable->hasDefinitiveInitializer()) {
      const llvm::Module& module = *variable->getParent();
      const llvm::Constant* folded = llvm::ConstantFoldLoadFromConst(
          const_cast<llvm::Constant*>(variable->getInitializer()),
          llvm::IntegerType::get(module.getContext(), static_cast<unsigned>(8 * size)),
          llvm::APInt(64, static_cast<std::uint64_t>(address.constant)), module.getDataLayout());
      if (folded != nullptr) return constant_value(*folded, module);
    }
  }
  const Term value = look_up(state, address, size);
  const Atom* read = value.as_atom();
  if (site.frame->callee->is_container && read != nullptr &&
      (read->kind == Kind::loaded || read->kind == Kind::merged)) {
    const Members holders = shapes_.members_at(address);
    // The container's variables may hold the user's pointers.
    const bool is_variable = base->kind == Kind::stack && holders.empty();
    read->is_foreign |= !is_variable && (holders.empty() || !holders.back().layout->is_users);
  }
  if (size == word_bytes && read != nullptr && read->kind == Kind::loaded && read->left == address &&
      read->label.subject == nullptr) {
    const Members members = shapes_.members_at(address);
    read->label = pointee_label(address, members);

    if (!members.empty() && members.back().field != nullptr) {
      shapes_.see_object(value, members.back().field->pointee);
    } else if (const auto* variable =
                   base->kind == Kind::global
                       ? llvm::dyn_cast<llvm::GlobalVariable>(static_cast<const llvm::Value*>(base->subject))
                       : nullptr) {
      shapes_.see_object(value,
                         program_.layouts().pointee_of(declared_type(*variable), *variable->getParent()));
    }
  }
  return value;
}

Term Walker::load(State& state, Site site, Term address, llvm::Type& type) {
  const std::int64_t size = stored_size(*site.instruction->getModule(), &type);
  if (type.isAggregateType() && size > word_bytes && size <= 2 * word_bytes) {
    const Term first = load_word(state, site, address, word_bytes);
    return terms_.pair(first, load_word(state, site, address + word_bytes, word_bytes));
  }
  const Term value = load_word(state, site, address, size);
  return type.isPointerTy() ? as_address(value) : value;
}

void Walker::store(State& state, Site site, const Range& range, Term value, bool is_streamed) {
  if (as_address(range.start).base() == nullptr) return;
  const Atom* pair = value.as_atom();
  if (pair != nullptr && pair->kind == Kind::pair) {
    checks_.write(state, site, {range, {pair->left, pair->right}, std::nullopt, is_streamed});
    state.memory.store({range.start, word_bytes, pair->left, time_});
    state.memory.store({range.start + word_bytes, word_bytes, pair->right, time_});
    return;
  }
  const Term old_value = state.memory.load(range.start, range.size.constant, {shapes_, state.knowledge});
  checks_.write(state, site, {range, {value}, old_value, is_streamed});
  state.memory.store({range.start, range.size.constant, value, time_});
}

void Walker::overwrite(State& state, Site site, const Store& written) {
  as_address(written.range.start);
  checks_.write(state, site, written);
  state.memory.smear(written.range, !written.values.empty(), time_, {shapes_, state.knowledge});
}

void Walker::copy(State& state, Site site, const Range& range, Term source) {
  const std::int64_t total = range.size.constant;
  if (!range.size.is_constant() || total > largest_followed_copy || total <= 0 ||
      as_address(source).base() == nullptr) {
    Store written = {
        .range = range,
        .is_flushed_at_once = pass_.effects.of(llvm::cast<llvm::CallBase>(*site.instruction)).flushes};
    if (as_address(source).base() != nullptr) written.source = source;
    return overwrite(state, site, written);
  }
  if (total <= word_bytes) return store(state, site, range, load_word(state, site, source, total));
  llvm::SmallVector<Memory::Cell, 8> cells;
  Store written = {.range = {as_address(range.start), range.size}, .source = source};
  for (std::int64_t offset = 0; offset < total; offset += cells.back().size) {
    const Memory::Cell* known = state.memory.find(source + offset);
    const std::int64_t size =
        std::min(known != nullptr ? known->size : word_bytes - offset % word_bytes, total - offset);
    cells.push_back({range.start + offset, size, load_word(state, site, source + offset, size), time_});
    if (total <= largest_link) written.values.push_back(cells.back().value);
  }
  checks_.write(state, site, written);
  for (const Memory::Cell& cell : cells) state.memory.store(cell);
}

void Walker::update_atomically(State& state, Site site) {
  const llvm::Instruction& instruction = *site.instruction;
  const auto operand = [&](unsigned index) {
    return value_of(state, *site.frame, *instruction.getOperand(index));
  };
  const Range range = {operand(0),
                       stored_size(*site.instruction->getModule(), instruction.getOperand(1)->getType())};
  if (is_on_x86(site)) checks_.fence(state, site, Fence::implied);
  const auto* update = llvm::dyn_cast<llvm::AtomicRMWInst>(&instruction);
  if (update == nullptr) {
    // Only the exchange that succeeds changes anything.
    store(state, site, range, operand(2));
    return state.set(slot_of(*site.frame, instruction), terms_.pair(operand(1), 1));
  }
  const Term old_value = load(state, site, range.start, *instruction.getType());
  const auto operation = update->getOperation();
  store(state, site, range,
        operation == llvm::AtomicRMWInst::Xchg  ? operand(1)
        : operation == llvm::AtomicRMWInst::Add ? old_value + operand(1)
        : operation == llvm::AtomicRMWInst::Sub ? old_value - operand(1)
                                                : unknown(site));
  state.set(slot_of(*site.frame, instruction), old_value);
}

bool Walker::access(State& state, Site site) {
  const llvm::Instruction& instruction = *site.instruction;
  const auto operand = [&](unsigned index) {
    return value_of(state, *site.frame, *instruction.getOperand(index));
  };
  if (const auto* reading = llvm::dyn_cast<llvm::LoadInst>(&instruction)) {
    state.set(slot_of(*site.frame, instruction), load(state, site, operand(0), *reading->getType()));
  } else if (const auto* writing = llvm::dyn_cast<llvm::StoreInst>(&instruction)) {
    if (writing->getOrdering() == llvm::AtomicOrdering::SequentiallyConsistent && is_on_x86(site)) {
      checks_.fence(state, site, Fence::implied);
    }
    store(state, site,
          {operand(1), stored_size(*site.instruction->getModule(), writing->getValueOperand()->getType())},
          operand(0), writing->hasMetadata(llvm::LLVMContext::MD_nontemporal) && is_on_x86(site));
  } else if (llvm::isa<llvm::AtomicRMWInst, llvm::AtomicCmpXchgInst>(instruction)) {
    update_atomically(state, site);
  } else if (const auto* fence = llvm::dyn_cast<llvm::FenceInst>(&instruction)) {
    const bool is_instruction = fence->getSyncScopeID() == llvm::SyncScope::System &&
                                (fence->getOrdering() == llvm::AtomicOrdering::SequentiallyConsistent ||
                                 (!is_on_x86(site) && fence->getOrdering() != llvm::AtomicOrdering::Acquire));
    if (is_instruction) checks_.fence(state, site, Fence::general);
  } else {
    return false;
  }
  return true;
}

}  // namespace perdure::lint
