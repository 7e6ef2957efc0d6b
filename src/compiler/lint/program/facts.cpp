#include "compiler/lint/program/facts.hpp"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Constants.h>

#include <set>

#include "compiler/lint/program/names.hpp"

namespace perdure::lint {
namespace {

/// Nothing if the annotation is not one of ours.
std::optional<Fact> read_annotation(const llvm::Value& text_pointer) {
  llvm::StringRef text;
  if (!llvm::getConstantStringInfo(&text_pointer, text) || !text.consume_front("perdure."))
    return std::nullopt;
  const auto [kind, data] = text.split(' ');
  Fact fact;
  fact.kind = kind;
  llvm::SmallVector<llvm::StringRef> names;
  llvm::SplitString(data, names, " ,");
  fact.data.assign(names.begin(), names.end());
  return fact;
}

class FactApplier {
 public:
  explicit FactApplier(Program& program) : program_(program) {}

  void apply_annotations(const llvm::Module& module) {
    const llvm::GlobalVariable* list = module.getGlobalVariable("llvm.global.annotations");
    if (list != nullptr && list->hasInitializer()) {
      for (const llvm::Value* entry : list->getInitializer()->operands()) {
        const auto& parts = *llvm::cast<llvm::User>(entry);
        const auto* function = llvm::dyn_cast<llvm::Function>(parts.getOperand(0));
        const auto fact = read_annotation(*parts.getOperand(1));
        if (fact && function != nullptr) apply(*fact, *function);
      }
    }
    // clang repeats a field's annotation at each use of it.
    for (const llvm::Function& function : module) {
      if (function.getIntrinsicID() != llvm::Intrinsic::ptr_annotation) continue;
      for (const llvm::User* use : function.users()) {
        const llvm::Value* address = use->getOperand(0);
        while (const auto* outer = llvm::dyn_cast<llvm::CallBase>(address)) {
          if (outer->getCalledFunction() != &function) break;
          address = outer->getArgOperand(0);
        }
        Field* field = field_named_by(*address, module, program_.layouts());
        const auto fact = read_annotation(*use->getOperand(1));
        if (fact && field != nullptr) apply(*fact, *field);
      }
    }
  }

  void apply(const Fact& fact) {
    bool is_found = false;
    for (const Unit& unit : program_.units()) {
      if (is_among(fact.kind, function_facts)) {
        for (const llvm::Function& function : *unit.module) {
          if (!function.getName().contains(unqualified(fact.subject)) ||
              !names_the_same(plain_name(function.getName()), fact.subject)) {
            continue;
          }
          apply(fact, function);
          is_found = true;
        }
        continue;
      }
      const auto [type, name] = llvm::StringRef(fact.subject).rsplit('.');
      for (Layout* layout : program_.layouts().named(type, *unit.module)) {
        for (Field& field : layout->fields) {
          if (field.name != name) continue;
          apply(fact, field);
          is_found = true;
        }
      }
    }
    if (!is_found) problems_.insert(fact.where + ": the program has no '" + fact.subject + "'");
  }

  std::vector<std::string> problems() {
    for (const Field* sentinel : sentinels_) {
      for (const std::string& data : sentinel->vouches_for) {
        if (exists(data, *sentinel->owner)) continue;
        problems_.insert("the sentinel '" + sentinel->owner->name + '.' + sentinel->name + "' is for '" +
                         data + "', which is no field or struct of the program");
      }
    }
    return {problems_.begin(), problems_.end()};
  }

 private:
  void apply(const Fact& fact, const llvm::Function& function) {
    if (fact.kind == "txfunc") program_.unit_of(*function.getParent()).is_tracked = true;
    if (!is_among(fact.kind, function_facts)) return;
    if (fact.kind == "entry") return program_.mark_entry(function);
    if (auto model = wrapper_model(fact.kind, function))
      return program_.give_model(function, std::move(*model));
    problems_.insert("'" + plain_name(function.getName()) + "' takes no address, so it cannot be a " +
                     fact.kind);
  }

  void apply(const Fact& fact, Field& field) {
    if (!is_among(fact.kind, field_facts)) return;
    field.is_volatile = fact.kind == "volatile";
    if (field.is_volatile) return;
    const_cast<Layout*>(field.owner)->is_annotated = true;
    if (fact.kind == "durable") {
      field.is_durable = true;
      return;
    }
    field.sentinel = Sentinel::declared;
    sentinels_.insert(&field);
    for (const std::string& data : fact.data) {
      if (!llvm::is_contained(field.vouches_for, data)) field.vouches_for.push_back(data);
    }
  }

  bool exists(llvm::StringRef data, const Layout& home) {
    const auto has_field = [](const Layout& layout, llvm::StringRef name) {
      return llvm::any_of(layout.fields, [&](const Field& field) { return field.name == name; });
    };
    if (has_field(home, data)) return true;
    const auto [type, name] = data.split('.');
    for (const Unit& unit : program_.units()) {
      for (Layout* layout : program_.layouts().named(type, *unit.module)) {
        if (!name.empty() && !has_field(*layout, name)) continue;
        layout->is_annotated = true;
        return true;
      }
    }
    return false;
  }

  Program& program_;
  std::set<const Field*> sentinels_;
  std::set<std::string> problems_;
};

}  // namespace

std::vector<std::string> apply_facts(Program& program, const std::vector<Fact>& facts) {
  FactApplier applier(program);
  for (const Unit& unit : program.units()) applier.apply_annotations(*unit.module);
  for (const Fact& fact : facts) applier.apply(fact);
  return applier.problems();
}

}  // namespace perdure::lint
