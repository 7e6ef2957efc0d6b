#include "compiler/ir.hpp"

#include <llvm/ADT/SetVector.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

namespace perdure::compiler {

using namespace llvm;

namespace {

Range range_of_value(Instruction& access, Value* start, Type* type) {
  // This adds no instruction, except for a vector whose length only the processor knows.
  Builder builder(&access);
  return {start, builder.CreateTypeSize(builder.getInt64Ty(), access.getDataLayout().getTypeStoreSize(type))};
}

}  // namespace

std::optional<std::int64_t> Range::fixed_size() const {
  const auto* const number = dyn_cast_or_null<ConstantInt>(size);
  // Offsets can be added to what is left without overflow.
  if (number == nullptr || !number->getValue().isIntN(48)) return std::nullopt;
  return static_cast<std::int64_t>(number->getZExtValue());
}

std::optional<Range> written_range(Instruction& instruction) {
  if (auto* store = dyn_cast<StoreInst>(&instruction))
    return range_of_value(*store, store->getPointerOperand(), store->getValueOperand()->getType());
  if (auto* change = dyn_cast<AtomicRMWInst>(&instruction))
    return range_of_value(*change, change->getPointerOperand(), change->getType());
  if (auto* swap = dyn_cast<AtomicCmpXchgInst>(&instruction))
    return range_of_value(*swap, swap->getPointerOperand(), swap->getNewValOperand()->getType());
  if (auto* fill = dyn_cast<AnyMemIntrinsic>(&instruction))
    return Range{fill->getRawDest(), fill->getLength()};
  return std::nullopt;
}

std::optional<Range> read_range(Instruction& instruction) {
  if (auto* load = dyn_cast<LoadInst>(&instruction))
    return range_of_value(*load, load->getPointerOperand(), load->getType());
  if (auto* copy = dyn_cast<AnyMemTransferInst>(&instruction))
    return Range{copy->getRawSource(), copy->getLength()};
  return std::nullopt;
}

Place Place::of(Value* pointer, const DataLayout& layout) {
  std::int64_t offset = 0;
  Value* const base = GetPointerBaseWithConstantOffset(pointer, offset, layout);
  return isInt<48>(offset) ? Place{base, offset} : Place{pointer, 0};
}

SmallVector<const Value*, 4> origins_of(const Value* pointer) {
  constexpr unsigned max_steps = 64;
  SmallVector<const Value*, 4> origins;
  getUnderlyingObjects(pointer, origins, nullptr, max_steps);
  return origins;
}

StringRef callee_name(const CallBase& call) {
  const auto* const callee = dyn_cast<Function>(call.getCalledOperand());
  return callee == nullptr ? "" : GlobalValue::dropLLVMManglingEscape(callee->getName());
}

SmallVector<CallBase*> calls_in(Function& function, CallTest test) {
  SmallVector<CallBase*> calls;
  for (Instruction& instruction : instructions(function)) {
    if (auto* call = dyn_cast<CallBase>(&instruction); call != nullptr && test(*call)) calls.push_back(call);
  }
  return calls;
}

bool any_call_under(Function& function, CallTest test) {
  SetVector<Function*> reached;
  reached.insert(&function);
  for (std::size_t next = 0; next < reached.size(); ++next) {
    for (const CallBase* call : calls_in(*reached[next], [](const CallBase& /*call*/) { return true; })) {
      if (test(*call)) return true;
      auto* const callee = dyn_cast<Function>(call->getCalledOperand()->stripPointerCastsAndAliases());
      if (callee != nullptr && !callee->hasFnAttribute(transaction_attribute)) reached.insert(callee);
    }
  }
  return false;
}

CallInst* call_hook(Builder& builder, StringRef name, ArrayRef<Value*> arguments, Type* result) {
  SmallVector<Type*> parameters;
  for (const Value* argument : arguments) parameters.push_back(argument->getType());
  auto* const type = FunctionType::get(result == nullptr ? builder.getVoidTy() : result, parameters, false);
  FunctionCallee hook = builder.GetInsertBlock()->getModule()->getOrInsertFunction(name, type);
  // As with -fno-plt: one jump less.
  if (name.starts_with("pd_rt_")) cast<Function>(hook.getCallee())->addFnAttr(Attribute::NonLazyBind);
  CallInst* const call = builder.CreateCall(hook, arguments);
  call->setDoesNotThrow();
  return call;
}

void enter_branch(Builder& builder, Value* condition) {
  builder.SetInsertPoint(SplitBlockAndInsertIfThen(condition, builder.GetInsertPoint(), false));
}

SmallVector<Function*> annotated_with(Module& module, StringRef text) {
  SmallVector<Function*> functions;
  GlobalVariable* const annotations = module.getNamedGlobal("llvm.global.annotations");
  if (annotations == nullptr || !annotations->hasInitializer()) return functions;
  for (Value* entry : annotations->getInitializer()->operand_values()) {
    auto* const function = dyn_cast<Function>(cast<User>(entry)->getOperand(0)->stripPointerCasts());
    StringRef found;
    getConstantStringInfo(cast<User>(entry)->getOperand(1), found);
    if (function != nullptr && found == text && !is_contained(functions, function))
      functions.push_back(function);
  }
  return functions;
}

}  // namespace perdure::compiler
