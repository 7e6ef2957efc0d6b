#include "containers/lifetime.hpp"

#include "base/error.hpp"

namespace perdure::detail {

void refuse_layout(const ContainerLink& link, std::string_view noun, std::uint32_t known_version) {
  fail(ErrorCode::unsupported,
       "{} holds a {} of layout version {}, and this release reads version {}. Use a newer Perdure",
       heap_of(&link, noun).path(), noun, link.version, known_version);
}

void refuse_home(std::string_view class_name) {
  fail(ErrorCode::misuse, "a perdure::{0} lives in a heap. Get one from heap.root<perdure::{0}>(name)",
       class_name);
}

void refuse_use(std::string_view noun) { fail_outside_heap(format_text("the {}", noun)); }

void refuse_swap(std::string_view noun, const HeapCore& one, const HeapCore& other) {
  fail(ErrorCode::invalid_argument, "cannot swap a {} of {} with one of {}", noun, one.path(), other.path());
}

}  // namespace perdure::detail
