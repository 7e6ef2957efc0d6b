#pragma once

// What programmers say with names, where they have written no annotation.

#include <llvm/ADT/StringRef.h>

#include <string>

#include "compiler/name_list.hpp"

namespace perdure::lint {

/// A symbol's name with its namespaces and classes, and without parameters or template arguments.
std::string plain_name(llvm::StringRef symbol);
/// Drops whatever stands in `<>`, `()` or `[]`.
std::string without_brackets(llvm::StringRef name);

/// Without its namespaces and classes.
llvm::StringRef unqualified(llvm::StringRef name);

// Spaces separate the entries of these lists.
using compiler::is_among;
bool starts_with_any(llvm::StringRef name, llvm::StringRef prefixes);
/// In upper or lower case.
bool contains_any(llvm::StringRef name, llvm::StringRef parts);
/// Whether a word of `name`, in snake case or camel case, is one of `choices`.
bool has_word(llvm::StringRef name, llvm::StringRef choices);
/// Whether `name` is `qualified`, with or without its namespaces and classes.
bool names_the_same(llvm::StringRef qualified, llvm::StringRef name);

bool sounds_like_allocator(llvm::StringRef function);
bool sounds_like_output(llvm::StringRef parameter);
bool sounds_like_sentinel(llvm::StringRef field);
/// A lock, or something else that a restart resets.
bool sounds_volatile(llvm::StringRef field, llvm::StringRef type);

}  // namespace perdure::lint
