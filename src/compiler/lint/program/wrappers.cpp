// The models of annotated functions.

#include <llvm/IR/Module.h>

#include "compiler/lint/program/layouts.hpp"
#include "compiler/lint/program/model.hpp"

namespace perdure::lint {
namespace {

/// Where a function takes its range.
struct RangeParameters {
  int address = Step::none;
  /// A second pointer before the size, as `memcpy` has.
  int source = Step::none;
  int integer = Step::none;

  explicit RangeParameters(const llvm::Function& function) {
    for (const llvm::Argument& parameter : function.args()) {
      const int number = static_cast<int>(parameter.getArgNo());
      if (parameter.hasStructRetAttr() || parameter.getName() == "this") continue;
      if (parameter.getType()->isPointerTy()) {
        (address == Step::none ? address : source) = number;
      } else if (address != Step::none && !parameter.getType()->isIntegerTy(1)) {
        integer = number;
        return;
      }
    }
    // An address may come as an integer.
    if (address == Step::none && function.arg_size() > 0) {
      address = 0;
      if (function.arg_size() > 1) integer = 1;
    }
  }
};

Model streaming_model(const llvm::Function& function, const RangeParameters& range) {
  if (range.integer == Step::none) return {{Action::stream, range.address, Step::none, Step::none, 64}};
  if (range.source != Step::none) return {{Action::stream, range.address, range.integer}};
  // As `memset` has them.
  if (const auto next = static_cast<unsigned>(range.integer + 1);
      next < function.arg_size() && function.getArg(next)->getType()->isIntegerTy(64)) {
    return {{Action::stream, range.address, range.integer + 1}};
  }
  llvm::Type* value = function.getArg(static_cast<unsigned>(range.integer))->getType();
  return {
      {Action::stream, range.address, Step::none, range.integer, stored_size(*function.getParent(), value)}};
}

}  // namespace

std::optional<Model> wrapper_model(llvm::StringRef fact, const llvm::Function& function) {
  constexpr auto durable = static_cast<int>(Origin::durable);
  if (fact == "skip") return Model{};
  if (fact == "fence") return Model{fence_step(Fence::stores)};
  const RangeParameters range(function);
  if (fact == "alloc") {
    const Step allocate = {.action = Action::allocate, .detail = durable};
    if (function.getReturnType()->isPointerTy() || function.getReturnType()->isIntegerTy(64) ||
        range.address == Step::none) {
      return Model{allocate};
    }
    return Model{allocate, {Action::put_result, range.address}, {Action::give}};
  }
  if (range.address == Step::none) return std::nullopt;
  if (fact == "nt-store") return streaming_model(function, range);

  // Of two pointers, the first is a handle, as in pmemobj_persist, unless the second is the range's end.
  const bool has_handle = range.source != Step::none && range.integer != Step::none;
  Model model;
  if (range.integer != Step::none) {
    model.push_back({Action::flush, has_handle ? range.source : range.address, range.integer});
  } else if (range.source != Step::none) {
    model.push_back({Action::flush, range.address, Step::none, range.source});
  } else {
    model.push_back({Action::flush_line, range.address});
  }
  if (fact == "flush-fence") model.push_back(fence_step(Fence::stores));
  return model;
}

}  // namespace perdure::lint
