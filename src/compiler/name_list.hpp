#pragma once

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringExtras.h>

namespace perdure::compiler {

/// Whether it is one of `names`, which spaces separate.
inline bool is_among(llvm::StringRef name, llvm::StringRef names) {
  return llvm::is_contained(llvm::split(names, ' '), name);
}

}  // namespace perdure::compiler
