#pragma once

// Which struct lies at which address, learnt from how the program computes its addresses.

#include <llvm/ADT/SmallVector.h>

#include <optional>
#include <vector>

#include "compiler/lint/program/layouts.hpp"
#include "compiler/lint/symbolic/terms.hpp"

namespace perdure::lint {

struct Range {
  Term start;
  Term size;

  bool operator==(const Range&) const = default;
  [[nodiscard]] Term end() const { return start + size; }
};

/// A struct that holds some address, and the field in which that lies.
struct Member {
  Term object;
  const Layout* layout = nullptr;
  /// Null in padding.
  const Field* field = nullptr;

  [[nodiscard]] Range range_of(const Field& part) const { return {object + part.offset, part.size}; }
};

/// The outermost struct comes first.
using Members = llvm::SmallVector<Member, 2>;

struct Object {
  Term start;
  const Layout* layout;
};

class Shapes {
 public:
  void see_object(Term start, const Layout* layout);
  /// `element` is `array` plus an index that is not constant.
  void see_element(Term element, std::int64_t size, Term array);
  /// `address` lies in whatever array holds `original`.
  void see_alike(Term address, Term original);
  /// `joined` is one of two addresses, which may lie in the same array.
  void see_joined(Term joined, Term one, Term other);

  [[nodiscard]] Members members_at(Term address) const;
  /// From the start of the outermost struct that is a fixed distance away. 0 if there is none.
  [[nodiscard]] std::int64_t offset_in_struct(Term address) const;
  /// The innermost array field that holds `address`, if its size is fixed.
  [[nodiscard]] std::optional<Range> array_around(Term address) const;
  /// Whether `address` is computed as an element of some array, in a struct or not.
  [[nodiscard]] bool is_element(Term address) const { return element_at(address) != nullptr; }
  /// In the order in which they were seen.
  [[nodiscard]] const std::vector<Object>& objects() const { return all_objects_; }

 private:
  struct Element {
    std::int64_t offset;
    std::int64_t size;
    Term array;
  };

  [[nodiscard]] const Element* element_at(Term address) const;
  void collect(Term address, Members& members, int depth) const;

  llvm::DenseMap<const Sum*, llvm::SmallVector<Object, 2>> objects_;
  llvm::DenseMap<const Sum*, llvm::SmallVector<Element, 2>> elements_;
  std::vector<Object> all_objects_;
};

}  // namespace perdure::lint
