#include "heap/sections.hpp"

#include <perdure/section.hpp>

#include <algorithm>
#include <utility>

#include "base/error.hpp"
#include "heap/core.hpp"

namespace perdure {
namespace detail {

ThreadState& begin_section(HeapCore& core) {
  core.require_writable();
  ThreadState& thread = core.threads().mine();
  open_sections().push_back(&thread);
  core.enter_section(thread);
  return thread;
}

ThreadState* try_begin_section(HeapCore& core) {
  core.require_writable();
  ThreadState& thread = core.threads().mine();
  std::vector<ThreadState*>& sections = open_sections();
  sections.push_back(&thread);
  if (core.try_enter_section(thread)) return &thread;
  sections.pop_back();
  return nullptr;
}

ThreadState& join_section(const ThreadState* host) {
  HeapCore* const core = host == nullptr ? nullptr : host->core.load();
  if (core == nullptr || host->section_count.load() % 2 == 0) {
    fail(ErrorCode::misuse, "cannot join a section that has ended");
  }
  if (core->is_inherited()) fail_outside_heap("the section");
  core->require_writable();
  ThreadState& thread = core->threads().mine();
  open_sections().push_back(&thread);
  core->gate().join(thread);
  return thread;
}

void end_section(ThreadState& thread) noexcept {
  std::vector<ThreadState*>& sections = open_sections();
  const auto last = std::find(sections.rbegin(), sections.rend(), &thread);
  if (last == sections.rend()) return;  // It is another thread's, and ends when that thread does.
  sections.erase(std::next(last).base());
  Gate::leave(thread);
}

HeapCore* innermost_section_heap() {
  const std::vector<ThreadState*>& sections = open_sections();
  return sections.empty() ? nullptr : sections.back()->core.load(std::memory_order_relaxed);
}

}  // namespace detail

Section::Section(Section&& other) noexcept : thread_(std::exchange(other.thread_, nullptr)) {}

Section::~Section() {
  if (thread_ != nullptr) detail::end_section(*thread_);
}

Section Section::join() const { return Section(&detail::join_section(thread_)); }

void will_write(const void* start, std::size_t size_bytes) noexcept {
  if (detail::HeapCore* const core = detail::heap_near(start)) {
    core->declare_range(core->region().offset_of(start), size_bytes);
  }
}

}  // namespace perdure
