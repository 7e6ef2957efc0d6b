#pragma once

// What both passes need to know of LLVM's IR, and how they call the library.

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>

#include <cstdint>
#include <optional>

#include "compiler/name_list.hpp"

namespace perdure::compiler {

using Builder = llvm::IRBuilder<>;

/// The name in `-Rpass=perdure`.
inline constexpr const char* remark_source = "perdure";
/// On each PD_TXFUNC.
inline constexpr llvm::StringLiteral transaction_attribute = "perdure-txfunc";
/// On a function whose stores tell the library of themselves, or reach no heap.
inline constexpr llvm::StringLiteral logged_attribute = "perdure-logged";

/// A range that an instruction reads or writes.
struct Range {
  llvm::Value* start = nullptr;
  /// In bytes. Null if it is not known.
  llvm::Value* size = nullptr;

  [[nodiscard]] std::optional<std::int64_t> fixed_size() const;
};

/// For a store, an atomic operation, or the intrinsics behind `memset` and `memcpy`.
std::optional<Range> written_range(llvm::Instruction& instruction);
/// For a load, or the intrinsics behind `memcpy` and `memmove`.
std::optional<Range> read_range(llvm::Instruction& instruction);

/// A pointer, as another plus a constant.
struct Place {
  llvm::Value* base;
  std::int64_t offset;

  static Place of(llvm::Value* pointer, const llvm::DataLayout& layout);
};

/// The variables, arguments, loads and calls from which a pointer may have been derived.
llvm::SmallVector<const llvm::Value*, 4> origins_of(const llvm::Value* pointer);

/// Empty for an indirect call.
llvm::StringRef callee_name(const llvm::CallBase& call);

using CallTest = llvm::function_ref<bool(const llvm::CallBase&)>;

llvm::SmallVector<llvm::CallBase*> calls_in(llvm::Function& function, CallTest test);
/// Looks in `function`, and in all of this module that it calls. A PD_TXFUNC that it calls stays closed.
bool any_call_under(llvm::Function& function, CallTest test);

/// Calls one of the functions in src/capi/compiled/hooks.hpp, or another that does not throw. With no
/// `result`, it returns nothing.
llvm::CallInst* call_hook(Builder& builder, llvm::StringRef name, llvm::ArrayRef<llvm::Value*> arguments,
                          llvm::Type* result = nullptr);

/// Makes `builder` write to a new block, which runs at its present place if `condition` holds.
void enter_branch(Builder& builder, llvm::Value* condition);

/// The functions that carry `__attribute__((annotate(text)))`.
llvm::SmallVector<llvm::Function*> annotated_with(llvm::Module& module, llvm::StringRef text);

}  // namespace perdure::compiler
