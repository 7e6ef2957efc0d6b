#pragma once

// Structs as their source declares them. One Layout serves every module that includes the declaration.

#include <llvm/ADT/StringMap.h>
#include <llvm/IR/Module.h>

#include <cstdint>
#include <deque>
#include <map>
#include <string>
#include <vector>

#include "compiler/lint/program/sources.hpp"

namespace perdure::lint {

inline constexpr std::int64_t line_bytes = 64;
/// The size of a flexible array member, and of whatever else has no known end.
inline constexpr std::int64_t endless = std::int64_t{1} << 40;

struct Layout;

enum class Sentinel { no, by_name, declared };

struct Field {
  /// Empty for a base class, or an anonymous struct or union.
  std::string name;
  std::string type_name;
  const Layout* owner = nullptr;
  std::int64_t offset = 0;
  std::int64_t size = 0;
  /// 0 unless it is an array.
  std::int64_t element_size = 0;
  /// The struct that it is, or that its elements are.
  const Layout* inner = nullptr;
  /// The struct that it points at, or that its elements do.
  const Layout* pointee = nullptr;

  Sentinel sentinel = Sentinel::no;
  /// What a sentinel vouches for, as its annotation names that. If empty, the rest of its struct.
  std::vector<std::string> vouches_for;
  bool is_durable = false;
  bool is_volatile = false;
};

struct Layout {
  std::string name;
  std::vector<std::string> aliases;
  std::int64_t size = 0;
  /// As `alignas` gives it, else 1.
  std::int64_t alignment = 1;
  std::vector<Field> fields;
  /// Declared by the user, and not by a library.
  bool is_users = false;
  bool is_union = false;
  bool is_annotated = false;

  [[nodiscard]] bool answers_to(llvm::StringRef wanted) const;
  /// Its size, or `endless` if it ends in a flexible array.
  [[nodiscard]] std::int64_t extent() const;
  /// Null in padding.
  [[nodiscard]] const Field* field_at(std::int64_t offset) const;
};

class Layouts {
 public:
  explicit Layouts(Sources& sources) : sources_(sources) {}

  /// Each gives null if there is no such struct.
  Layout* of(const llvm::DIType* type, const llvm::Module& module);
  Layout* of(llvm::Type* type, const llvm::Module& module);
  Layout* pointee_of(const llvm::DIType* pointer, const llvm::Module& module);

  std::vector<Layout*> named(llvm::StringRef name, const llvm::Module& module);

 private:
  struct Index {
    /// By qualified name, and by the name of each typedef.
    llvm::StringMap<std::vector<const llvm::DICompositeType*>> structs;
    llvm::DenseMap<const llvm::DICompositeType*, std::vector<std::string>> aliases;
  };

  const Index& index_of(const llvm::Module& module);
  void describe(const llvm::DICompositeType& type, const llvm::Module& module, Layout& layout);
  Field describe(const llvm::DIDerivedType& member, const llvm::Module& module, bool is_users);

  Sources& sources_;
  std::map<const llvm::Module*, Index> indexes_;
  std::map<std::string, Layout> layouts_;
  llvm::DenseMap<const void*, Layout*> known_;
};

/// The bytes that a store of `type` writes.
inline std::int64_t stored_size(const llvm::Module& module, llvm::Type* type) {
  return static_cast<std::int64_t>(module.getDataLayout().getTypeStoreSize(type).getKnownMinValue());
}

/// A parameter's type, or for -1 the result's. Null if the calling convention has rearranged the parameters.
const llvm::DIType* declared_type(const llvm::Function& function, int parameter);
const llvm::DIType* declared_type(const llvm::GlobalVariable& variable);

}  // namespace perdure::lint
