#include "open_heap.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "base/error.hpp"

namespace perdure::python {
namespace {

struct OpenSection {
  std::shared_ptr<OpenHeap> heap;
  std::optional<Uses::Use> keeps_open;  ///< Only in a thread's outermost section of the heap.
  std::optional<Section> section;
};

/// A section belongs to its thread and not to a Python object, which any thread might collect.
struct ThreadSections {
  /// An exit must not end a section that is half done. Like a crash, it drops it.
  ~ThreadSections() {
    if (!open.empty() && !is_main_thread() && Py_IsInitialized() == 0) sleep_for_good();
    for (; !open.empty(); open.pop_back()) {
      if (is_main_thread()) std::ignore = open.back().release();
    }
  }

  auto innermost_of(const OpenHeap* heap) {
    return std::find_if(open.rbegin(), open.rend(),
                        [&](const auto& each) { return each->heap.get() == heap; });
  }

  std::vector<std::unique_ptr<OpenSection>> open;
};

thread_local ThreadSections thread_sections;

}  // namespace

bool OpenHeap::is_in_section() const {
  return thread_sections.innermost_of(this) != thread_sections.open.rend();
}

bool OpenHeap::try_close() {
  if (is_in_section() && !uses_.is_inherited()) {
    fail(ErrorCode::misuse, "a heap cannot be closed inside one of its sections. End that first");
  }
  const auto end = [&] {
    if (std::optional<Heap> heap = std::exchange(heap_, std::nullopt)) heap->close();
  };
  return without_gil([&] { return uses_.try_close([] {}, end); });
}

void OpenHeap::begin_section() {
  uses_.require_own_process();
  without_gil([&] {
    auto opened = std::make_unique<OpenSection>();
    opened->heap = shared_from_this();
    if (!is_in_section()) opened->keeps_open.emplace(uses_);
    opened->section.emplace(heap_->write());
    thread_sections.open.push_back(std::move(opened));
  });
}

void OpenHeap::end_section() {
  without_gil([&] {
    const auto innermost = thread_sections.innermost_of(this);
    if (innermost == thread_sections.open.rend()) {
      fail(ErrorCode::misuse, "a section must end once, on the thread that opened it");
    }
    thread_sections.open.erase(std::next(innermost).base());
  });
}

}  // namespace perdure::python
