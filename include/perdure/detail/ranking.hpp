#pragma once

#include <perdure/export.h>
#include <perdure/detail/function_ref.hpp>
#include <perdure/ptr.hpp>

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace perdure::ranking {
struct Header;
}

namespace perdure::detail {

/// A `PriorityQueue` without its types: keys and priorities are bytes.
class PERDURE_API Ranking {
 public:
  static constexpr std::size_t max_priority_bytes = 4096;
  static constexpr std::size_t priority_alignment = 16;

  /// Lasts until the next change.
  struct Entry {
    std::string_view key;
    const void* priority;
  };
  /// Whether `left` leaves the queue before `right`. No two keys tie.
  using Order = bool (*)(const Entry& left, const Entry& right);
  using Visitor = FunctionRef<void(const Entry&)>;

  /// `key_bytes` is 0 if keys differ in length.
  Ranking(std::uint32_t key_bytes, std::uint32_t priority_bytes);
  Ranking(const Ranking&) = delete;
  Ranking& operator=(const Ranking&) = delete;
  ~Ranking();

  [[nodiscard]] std::size_t size() const;
  /// The priority of `key`, or null.
  [[nodiscard]] const void* find(std::string_view key) const;
  /// Throws `std::out_of_range` if there is none.
  [[nodiscard]] Entry top() const;
  void visit_top(Order order, std::size_t count, Visitor visit) const;
  void visit_all(Visitor visit) const;

  /// Gives `key` the priority that `choose` returns for its present one. Null stands for "absent" going in,
  /// and for "no change" coming out. Returns true if the key existed.
  bool put(Order order, std::string_view key, FunctionRef<const void*(const void* priority)> choose);
  bool erase(Order order, std::string_view key);
  /// Shows the top entry to `visit` and removes it. Returns false if there is none.
  bool pop(Order order, Visitor visit);
  void clear();
  // NOLINTNEXTLINE(bugprone-exception-escape, performance-noexcept-swap): it checks its heaps
  void swap(Ranking& other);

 private:
  ptr<ranking::Header> header_;
};

}  // namespace perdure::detail
