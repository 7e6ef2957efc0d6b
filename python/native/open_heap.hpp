#pragma once

#include <perdure/heap.hpp>

#include <memory>
#include <optional>

#include "gil.hpp"
#include "uses.hpp"

namespace perdure::python {

/// A `Heap` that any thread may close at any time. Its maps and open sections share it, and it holds no
/// Python object, so they may end in any order. Members are called with the GIL, and release it.
class OpenHeap : public std::enable_shared_from_this<OpenHeap> {
 public:
  explicit OpenHeap(Heap heap) : heap_(std::move(heap)) {}

  [[nodiscard]] bool is_closed() const { return uses_.is_closed(); }
  /// As `Uses::try_close`. An open section counts as a use. Throws if this thread has one.
  bool try_close();

  void begin_section();
  /// Ends this thread's innermost section of this heap. Throws if it has none.
  void end_section();

  template <class Call>
  auto use(Call&& call) {
    uses_.require_own_process();
    return without_gil([&] {
      // A section goes on to its end, even when another thread has begun to close.
      std::optional<Uses::Use> keeps_open;
      if (!is_in_section()) keeps_open.emplace(uses_);
      return call(*heap_);
    });
  }

 private:
  [[nodiscard]] bool is_in_section() const;

  Uses uses_{"heap"};
  std::optional<Heap> heap_;
};

}  // namespace perdure::python
