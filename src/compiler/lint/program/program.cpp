#include "compiler/lint/program/program.hpp"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Operator.h>

#include "compiler/lint/program/names.hpp"

namespace perdure::lint {
namespace {

constexpr std::size_t most_callees = 8;

bool names_a_marking_engine(const llvm::GlobalVariable& variable) {
  const auto* text = variable.hasInitializer()
                         ? llvm::dyn_cast<llvm::ConstantDataArray>(variable.getInitializer())
                         : nullptr;
  if (text == nullptr || !text->isString()) return false;
  const llvm::StringRef engine = text->getAsString().split("engine=").second;
  return engine.starts_with("redo") || engine.starts_with("undo") || engine.starts_with("incll");
}

/// Perdure's containers declare their own writes, so only these parts of its headers are looked into.
bool leads_to_users_memory(llvm::StringRef name) {
  return !name.consume_front("perdure::") ||
         starts_with_any(name, "Heap:: Transaction:: ptr:: detail::FunctionRef will_write operator");
}

}  // namespace

Field* field_named_by(const llvm::Value& address, const llvm::Module& module, Layouts& layouts) {
  llvm::APInt offset(64, 0);
  Layout* layout = nullptr;
  const auto* element = llvm::dyn_cast<llvm::GEPOperator>(&address);
  if (element != nullptr && element->getSourceElementType()->isStructTy()) {
    layout = layouts.of(element->getSourceElementType(), module);
    if (!element->accumulateConstantOffset(module.getDataLayout(), offset)) return nullptr;
  } else if (const auto* global = llvm::dyn_cast<llvm::GlobalVariable>(
                 address.stripAndAccumulateConstantOffsets(module.getDataLayout(), offset, true))) {
    layout = layouts.of(global->getValueType(), module);
  }
  const Field* field = layout != nullptr ? layout->field_at(offset.getSExtValue()) : nullptr;
  return field != nullptr ? &layout->fields[static_cast<std::size_t>(field - layout->fields.data())]
                          : nullptr;
}

Program::Program(std::vector<Unit> units, Sources& sources)
    : units_(std::move(units)), sources_(sources), layouts_(sources) {
  for (Unit& unit : units_) {
    units_by_module_[unit.module.get()] = &unit;
    unit.marks_everything = llvm::any_of(unit.module->globals(), names_a_marking_engine);
    for (llvm::GlobalValue& symbol : unit.module->global_values()) {
      if (symbol.hasLocalLinkage() || symbol.isDeclaration()) continue;
      // The copies of an inline function are all alike.
      std::vector<llvm::GlobalValue*>& known = definitions_[symbol.getName()];
      if (known.empty() || symbol.hasExternalLinkage()) known.push_back(&symbol);
    }
  }
}

const llvm::GlobalValue& Program::canonical(const llvm::GlobalValue& symbol) {
  if (symbol.hasLocalLinkage() || (symbol.hasExternalLinkage() && !symbol.isDeclaration())) {
    return symbol;  // NOLINT(bugprone-return-const-ref-from-parameter): its module owns it
  }
  if (const auto defined = definitions_.find(symbol.getName()); defined != definitions_.end()) {
    return *defined->second.front();
  }
  return *declarations_.try_emplace(symbol.getName(), &symbol).first->second;
}

void Program::give_model(const llvm::Function& function, Model model) {
  // A definition's parameters have names, which give the better model.
  if (function.isDeclaration() && given_models_.contains(&canonical(function))) return;
  given_models_[&canonical(function)] = std::move(model);
}

const Callee* Program::named_model(llvm::StringRef name) {
  const Model* model = library_model(name);
  if (model == nullptr) return nullptr;
  const Callee*& callee = described_[model];
  if (callee == nullptr) callee = &all_callees_.emplace_back(Callee{.name = name.str(), .model = model});
  return callee;
}

const Callee* Program::describe(const llvm::Function& function, llvm::Function* definition) {
  static const Model nothing;
  const llvm::GlobalValue* key = definition != nullptr ? definition : &canonical(function);
  if (const Callee* known = described_.lookup(key)) return known;
  Callee& callee = all_callees_.emplace_back();
  described_[key] = &callee;
  callee.name = function.isIntrinsic() && function.getIntrinsicID() != llvm::Intrinsic::not_intrinsic
                    ? llvm::Intrinsic::getBaseName(function.getIntrinsicID()).str()
                    : plain_name(function.getName());
  const llvm::StringRef name = callee.name;
  const llvm::DISubprogram* source = definition != nullptr ? definition->getSubprogram() : nullptr;
  callee.is_users = source != nullptr && sources_.is_users(source->getFile());
  callee.is_allocator = sounds_like_allocator(name);
  callee.is_standard =
      (name.starts_with("std::") || name.starts_with("__gnu_cxx::")) && !name.contains("atomic");
  callee.is_container =
      callee.is_standard && contains_any(name, "vector deque list map set tree hashtable node string");

  // Placement new, the template `will_write` and the user's own allocators have a modelled function's name.
  const bool may_be_namesake = name.starts_with("operator ") || name == "perdure::will_write";
  if (const auto given = given_models_.find(key); given != given_models_.end()) {
    callee.model = &given->second;
  } else if (definition == nullptr || !(may_be_namesake || (callee.is_users && !name.starts_with("pmem")))) {
    callee.model = library_model(name);
  }
  if (callee.model != nullptr) return &callee;
  if (definition != nullptr && (callee.is_users || leads_to_users_memory(name))) {
    callee.definition = definition;
  } else if (is_harmless_library_function(function, name)) {
    callee.model = &nothing;
    if (name.starts_with("pmem2_get_"))
      callee.returned = named_model("pmem2_" + name.split("get_").second.str());
  }
  return &callee;
}

const Callees& Program::callees_of(const llvm::Function& function) {
  const auto [place, is_new] = callees_.try_emplace(&function);
  Callees& callees = place->second;
  if (!is_new) return callees;
  const auto add = [&](const llvm::GlobalValue& symbol) {
    const auto* defined = llvm::dyn_cast_or_null<llvm::Function>(symbol.getAliaseeObject());
    if (defined == nullptr || callees.size() == most_callees) return;
    callees.push_back(describe(*defined, const_cast<llvm::Function*>(defined)));
  };
  if (!function.isDeclaration()) {
    add(canonical(function));
  } else if (const auto defined = definitions_.find(function.getName()); defined != definitions_.end()) {
    for (const llvm::GlobalValue* symbol : defined->second) add(*symbol);
  }
  if (callees.empty()) callees.push_back(describe(function, nullptr));
  return callees;
}

const Callees& Program::callees_of(const llvm::CallBase& call) {
  if (const auto* direct =
          llvm::dyn_cast<llvm::Function>(call.getCalledOperand()->stripPointerCastsAndAliases())) {
    return callees_of(*direct);
  }
  if (const auto known = callees_.find(&call); known != callees_.end()) return known->second;
  Callees found = find_indirect(call);
  if (found.empty()) {
    const char* name = call.isInlineAsm() ? "inline assembly" : "a function pointer";
    found.push_back(&all_callees_.emplace_back(Callee{.name = name}));
  }
  return callees_[&call] = found;
}

Callees Program::find_indirect(const llvm::CallBase& call) {
  if (call.isInlineAsm()) {
    std::optional<Model> model = assembly_model(call);
    if (!model) return {};
    return {&all_callees_.emplace_back(
        Callee{.name = "inline assembly", .model = &assembly_models_.emplace_back(std::move(*model))})};
  }
  if (!std::exchange(has_found_stored_, true)) {
    for (const Unit& unit : units_) find_stored_functions(*unit.module);
  }
  const llvm::Value* pointer = call.getCalledOperand();
  std::string type_name;
  const void* holder = nullptr;
  if (const auto* load = llvm::dyn_cast<llvm::LoadInst>(pointer)) {
    if (load->getPointerOperand()->getName().starts_with("vfn"))
      return find_overrides(call, *load->getPointerOperand());
    holder = holder_at(*load->getPointerOperand(), *call.getModule(), type_name);
  } else if (const auto* parameter = llvm::dyn_cast<llvm::Argument>(pointer)) {
    const llvm::DIType* type = declared_type(*call.getFunction(), static_cast<int>(parameter->getArgNo()));
    if (type != nullptr) type_name = type->getName();
  } else if (const auto* getter = llvm::dyn_cast<llvm::CallBase>(pointer);
             getter != nullptr && !getter->isIndirectCall()) {
    if (const Callee* returned = callees_of(*getter).front()->returned) return {returned};
  }
  if (const Callee* typed = type_name.starts_with("pmem2_") ? named_model(type_name) : nullptr)
    return {typed};
  Callees stored = stored_.lookup(holder);
  return stored.size() <= most_callees ? stored : Callees{};
}

Callees Program::find_overrides(const llvm::CallBase& call, const llvm::Value& slot) {
  // A table has the offset to its object's top, and its type, before its functions.
  constexpr std::uint64_t first_function = 2;
  llvm::APInt offset(64, 0);
  slot.stripAndAccumulateConstantOffsets(call.getModule()->getDataLayout(), offset, true);
  const auto method_of = [](const Callee* callee) {
    return llvm::StringRef(callee->name).rsplit("::").second;
  };
  Callees overrides;
  for (const llvm::Constant* table : virtual_tables_) {
    const auto* function = llvm::dyn_cast_or_null<llvm::Function>(
        table->getAggregateElement(static_cast<unsigned>(first_function + offset.getZExtValue() / 8)));
    if (function == nullptr || function->arg_size() != call.arg_size()) continue;
    const Callee* callee = callees_of(*function).front();
    if (!callee->is_users || llvm::is_contained(overrides, callee)) continue;
    // The call does not say of which class it is, so another class's method may have the same place.
    if (!overrides.empty() &&
        (method_of(callee) != method_of(overrides.front()) || overrides.size() == most_callees))
      return {};
    overrides.push_back(callee);
  }
  return overrides;
}

const void* Program::holder_at(const llvm::Value& address, const llvm::Module& module,
                               std::string& type_name) {
  if (const Field* field = field_named_by(address, module, layouts_)) {
    type_name = field->type_name;
    return field;
  }
  const auto* global = llvm::dyn_cast<llvm::GlobalVariable>(llvm::getUnderlyingObject(&address));
  if (global == nullptr) return nullptr;
  if (const llvm::DIType* type = declared_type(*global)) type_name = type->getName();
  return &canonical(*global);
}

void Program::note_stored(const void* holder, const llvm::Value& value) {
  const Callee* callee = nullptr;
  if (const auto* function = llvm::dyn_cast<llvm::Function>(&value)) {
    callee = callees_of(*function).front();
  } else if (const auto* call = llvm::dyn_cast<llvm::CallBase>(&value);
             call != nullptr && call->getCalledFunction() != nullptr) {
    callee = callees_of(*call->getCalledFunction()).front()->returned;
  } else if (llvm::isa<llvm::SelectInst, llvm::PHINode>(value)) {
    for (const llvm::Value* choice : llvm::cast<llvm::User>(value).operands()) {
      if (llvm::isa<llvm::Function>(choice)) note_stored(holder, *choice);
    }
  }
  if (holder != nullptr && callee != nullptr && !llvm::is_contained(stored_[holder], callee)) {
    stored_[holder].push_back(callee);
  }
}

void Program::note_initialiser(const llvm::Constant& value, const void* holder, const llvm::Module& module) {
  auto* type = llvm::dyn_cast<llvm::StructType>(value.getType());
  const Layout* layout = type != nullptr ? layouts_.of(type, module) : nullptr;
  if (!llvm::isa<llvm::ConstantAggregate>(value)) return note_stored(holder, value);
  for (const llvm::Use& part : value.operands()) {
    if (layout != nullptr) {
      const auto offset = module.getDataLayout().getStructLayout(type)->getElementOffset(part.getOperandNo());
      holder = layout->field_at(static_cast<std::int64_t>(offset.getFixedValue()));
    }
    note_initialiser(*llvm::cast<llvm::Constant>(part.get()), holder, module);
  }
}

void Program::find_stored_functions(llvm::Module& module) {
  for (const llvm::GlobalVariable& global : module.globals()) {
    if (global.hasInitializer() && !global.getName().starts_with("llvm.")) {
      note_initialiser(*global.getInitializer(), &canonical(global), module);
      const llvm::Constant* table =
          global.getName().starts_with("_ZTV") ? global.getInitializer()->getAggregateElement(0U) : nullptr;
      if (table != nullptr) virtual_tables_.push_back(table);
    }
  }
  for (const llvm::Function& function : module) {
    for (const llvm::Instruction& instruction : llvm::instructions(function)) {
      const auto* store = llvm::dyn_cast<llvm::StoreInst>(&instruction);
      if (store == nullptr || !store->getValueOperand()->getType()->isPointerTy()) continue;
      std::string type_name;
      note_stored(holder_at(*store->getPointerOperand(), module, type_name), *store->getValueOperand());
    }
  }
}

const Body& Program::body_of(llvm::Function& function) {
  return bodies_.try_emplace(&function, function).first->second;
}

}  // namespace perdure::lint
