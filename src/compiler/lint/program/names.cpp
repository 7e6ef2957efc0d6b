#include "compiler/lint/program/names.hpp"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Demangle/Demangle.h>

#include <cstdlib>
#include <memory>

namespace perdure::lint {

std::string without_brackets(llvm::StringRef name) {
  std::string result;
  int depth = 0;
  for (std::size_t at = 0; at < name.size(); ++at) {
    // An operator's brackets are its name, and need not pair up.
    if (depth == 0 && llvm::StringRef(result).ends_with("operator") && !llvm::isAlnum(name[at]) &&
        name[at] != ' ' && name[at] != '_') {
      return result + name.substr(at, 2).str();
    }
    if (llvm::StringRef("<([").contains(name[at])) {
      ++depth;
    } else if (llvm::StringRef(">)]").contains(name[at])) {
      depth = std::max(depth - 1, 0);
    } else if (depth == 0) {
      result += name[at];
    }
  }
  return llvm::StringRef(result).ltrim(':').str();
}

std::string plain_name(llvm::StringRef symbol) {
  std::string mangled = symbol.str();
  llvm::ItaniumPartialDemangler demangler;
  if (!symbol.starts_with("_Z") || demangler.partialDemangle(mangled.c_str())) return mangled;
  const std::unique_ptr<char, decltype(&std::free)> name(demangler.getFunctionName(nullptr, nullptr),
                                                         std::free);
  if (!name) return mangled;
  return without_brackets(name.get());
}

llvm::StringRef unqualified(llvm::StringRef name) { return name.substr(name.rfind(':') + 1); }

bool starts_with_any(llvm::StringRef name, llvm::StringRef prefixes) {
  return llvm::any_of(llvm::split(prefixes, ' '),
                      [&](llvm::StringRef prefix) { return name.starts_with(prefix); });
}

bool contains_any(llvm::StringRef name, llvm::StringRef parts) {
  return llvm::any_of(llvm::split(parts, ' '),
                      [&](llvm::StringRef part) { return name.contains_insensitive(part); });
}

bool has_word(llvm::StringRef name, llvm::StringRef choices) {
  const std::string words = llvm::convertToSnakeFromCamelCase(name);
  return llvm::any_of(llvm::split(words, '_'), [&](llvm::StringRef word) { return is_among(word, choices); });
}

bool names_the_same(llvm::StringRef qualified, llvm::StringRef name) {
  return qualified.consume_back(name) && (qualified.empty() || qualified.ends_with("::"));
}

bool sounds_like_allocator(llvm::StringRef function) {
  const llvm::StringRef last = unqualified(function);
  if (last.contains_insensitive("dealloc")) return false;
  return last.contains_insensitive("alloc") || last.starts_with("operator new") ||
         has_word(last, "new create make reserve");
}

bool sounds_like_output(llvm::StringRef parameter) { return has_word(parameter, "out output result ret"); }

bool sounds_like_sentinel(llvm::StringRef field) {
  const std::string lowered = llvm::convertToSnakeFromCamelCase(field);
  llvm::StringRef word = llvm::StringRef(lowered).trim('_');
  word.consume_front("m_");
  word.consume_front("is_");
  word.consume_back("_flag");
  return is_among(word,
                  "valid commit committed token tokens ready occupied in_use published sealed complete "
                  "initialized initialised magic bitmap");
}

bool sounds_volatile(llvm::StringRef field, llvm::StringRef type) {
  constexpr llvm::StringLiteral locks = "lock locks locked mutex mtx latch rwlock spinlock sema semaphore";
  return has_word(field, locks) || has_word(field, "volatile transient") || has_word(type, locks) ||
         type.starts_with("pthread_") || is_among(type, "PMEMmutex PMEMrwlock PMEMcond");
}

}  // namespace perdure::lint
