#pragma once

// Values as linear sums of atoms, such as `node + 8 * index + 16`. Equal sums are the same object, so two
// addresses are compared by subtracting them. All integers count as 64 bits wide.

#include <llvm/ADT/ArrayRef.h>
#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/STLFunctionalExtras.h>
#include <llvm/Support/Allocator.h>

#include <array>
#include <cstdint>
#include <unordered_map>

#include "compiler/lint/program/model.hpp"

namespace perdure::lint {

struct Atom;
class Terms;

struct Part {
  const Atom* atom;
  std::int64_t factor;

  bool operator==(const Part&) const = default;
};

/// The variable half of a term.
struct Sum {
  Terms* pool;
  unsigned id;
  /// In the order of the atoms' ids.
  llvm::ArrayRef<Part> parts;
  /// It is `scale` times `unit`, whose factors have no common divisor and begin with a positive one.
  const Sum* unit;
  std::int64_t scale;
  /// The latest of its atoms' joins.
  unsigned join;
};

struct Term {
  const Sum* sum = nullptr;
  std::int64_t constant = 0;

  Term() = default;
  Term(std::int64_t number) : constant(number) {}  // NOLINT(google-explicit-constructor): a number is a term
  Term(const Sum* variable, std::int64_t number) : sum(variable), constant(number) {}

  bool operator==(const Term&) const = default;

  [[nodiscard]] bool is_constant() const { return sum == nullptr; }
  [[nodiscard]] llvm::ArrayRef<Part> parts() const {
    return sum != nullptr ? sum->parts : llvm::ArrayRef<Part>();
  }
  [[nodiscard]] Term variable() const { return {sum, 0}; }
  [[nodiscard]] unsigned join() const { return sum != nullptr ? sum->join : 0; }
  /// The atom, if the term is that and nothing else.
  [[nodiscard]] const Atom* as_atom() const;
  /// The pointer that the rest is added to. Null if there is none.
  [[nodiscard]] const Atom* base() const;
  [[nodiscard]] std::int64_t factor_of(const Atom& atom) const;
  [[nodiscard]] bool is_vague() const;
  /// Also looks inside its atoms.
  [[nodiscard]] bool mentions(const Atom& atom) const;
};

Term operator+(Term left, Term right);
Term operator-(Term left, Term right);
Term operator*(Term term, std::int64_t factor);

struct Interval {
  static constexpr std::int64_t infinite = std::int64_t{1} << 62;

  std::int64_t low = -infinite;
  std::int64_t high = infinite;
};

/// Names a class of memory: a struct, a place of allocation, a global variable, a parameter or a field.
/// `depth` counts the pointers that are followed from there.
struct Label {
  const void* subject = nullptr;
  int depth = 0;

  auto operator<=>(const Label&) const = default;
};

enum class Kind {
  parameter,
  global,  ///< The address of `subject`, a variable or a function.
  stack,
  block,
  loaded,     ///< What `left` held, since the time `detail`.
  result,     ///< Of a call or an instruction that is not followed. `left` sums up its arguments.
  vague,      ///< A count that is not known, such as a loop's.
  merged,     ///< `left` on some paths, and `right` on others.
  pair,       ///< A struct in two registers.
  negative,   ///< 1 if `left` is negative, else 0.
  zero,       ///< 1 if `left` is 0, else 0.
  operation,  ///< The LLVM opcode `detail`, on `left` and `right`.
};

struct Atom {
  unsigned id;
  Kind kind;
  const void* subject;
  Term left;
  Term right;
  std::int64_t detail;
  /// The atom as a term.
  Term term;
  /// The latest join of paths that it depends on, or 0.
  unsigned join;

  /// It is no merge, or one of whole objects, with no offsets into them.
  bool is_whole = true;

  // What is learnt of it later.
  mutable Interval bounds;
  mutable Label label;
  mutable Origin origin = Origin::none;
  mutable std::int64_t alignment = 1;
  mutable bool is_pointer = false;
  /// The offset in a PMEMoid.
  mutable bool is_handle = false;
  /// It is vague, or computed from what is.
  mutable bool is_vague = false;
  /// A pointer that a standard container keeps.
  mutable bool is_foreign = false;
  /// It depends on where in its cache line an address lies.
  mutable bool is_about_lines = false;

  /// A block for one object, and not a root or a whole mapping.
  [[nodiscard]] bool is_allocation() const {
    return kind == Kind::block && detail != 0 && origin != Origin::mapping && origin != Origin::persistent;
  }
};

class Terms {
 public:
  Terms() = default;
  Terms(const Terms&) = delete;
  Terms& operator=(const Terms&) = delete;
  ~Terms() = default;

  const Atom& atom(Kind kind, const void* subject, Term left = {}, Term right = {}, std::int64_t detail = 0);
  /// One that equals no other.
  const Atom& fresh(Kind kind) { return atom(kind, this, {}, {}, ++fresh_count_); }

  Term is_negative(Term term) { return test(Kind::negative, term); }
  Term is_zero(Term term);
  /// For a binary LLVM opcode.
  Term operate(unsigned opcode, Term left, Term right);
  Term pair(Term first, Term second) { return atom(Kind::pair, nullptr, first, second).term; }
  Term element(Term pair, unsigned index);

  /// `left + factor * right`.
  Term add(Term left, Term right, std::int64_t factor);

  /// How many sums it has made.
  [[nodiscard]] std::size_t size() const { return sums_.size(); }

  /// The term on one side of a join of paths.
  Term choose(Term term, unsigned join, bool is_right);

 private:
  using Key = std::array<std::uint64_t, 7>;

  /// Most of the checker's time goes into these tables, so their hash is a cheap one.
  struct Hash {
    std::size_t operator()(const Key& key) const;
    std::size_t operator()(llvm::ArrayRef<Part> parts) const;
  };

  const Sum* intern(llvm::ArrayRef<Part> parts);
  Term test(Kind kind, Term term);
  Term choose(const Atom& atom, unsigned join, bool is_right);

  llvm::BumpPtrAllocator arena_;
  std::unordered_map<Key, const Atom*, Hash> atoms_;
  std::unordered_map<llvm::ArrayRef<Part>, const Sum*, Hash> sums_;
  llvm::DenseMap<std::pair<const Atom*, unsigned>, Term> chosen_;
  std::int64_t fresh_count_ = 0;
};

/// Marks the atom that makes `address` one, if none is known to be a pointer yet.
Term as_address(Term address);

}  // namespace perdure::lint
