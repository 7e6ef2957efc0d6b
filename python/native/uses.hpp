#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <mutex>
#include <string_view>

#include <perdure/detail/function_ref.hpp>

#include "base/descriptor.hpp"

namespace perdure::python {

/// Counts the calls under way on a store or a heap. The library wants closing to come after all other use,
/// and a Python program may close from any thread at any time.
///
/// A forked child may inherit the count and the lock in any state, so it touches neither.
class Uses {
 public:
  /// While one lasts, the object stays open. Throws if it is closed, or belongs to the parent of a fork.
  class Use {
   public:
    explicit Use(Uses& uses);
    Use(const Use&) = delete;
    Use& operator=(const Use&) = delete;
    ~Use();

   private:
    Uses& uses_;
  };

  /// `noun` is a literal, for messages.
  explicit Uses(std::string_view noun) : noun_(noun) {}

  [[nodiscard]] bool is_inherited() const { return fork_depth() != opened_at_depth_; }
  [[nodiscard]] bool is_closed() const { return (word_.load() & closed_bit) != 0; }
  void require_own_process() const;

  /// Refuses new uses, calls `wake`, and waits a moment for those under way. If none is left it calls `end`
  /// and returns true. It gives up so soon because the caller's loop must be able to see Ctrl-C.
  bool try_close(detail::FunctionRef<void()> wake, detail::FunctionRef<void()> end);

 private:
  static constexpr std::uint32_t closed_bit = 1U << 31;

  const std::string_view noun_;
  const unsigned opened_at_depth_ = fork_depth();
  std::atomic<std::uint32_t> word_ = 0;  ///< The number of uses, and `closed_bit`.
  std::mutex closing_;
};

}  // namespace perdure::python
