#pragma once

// Once the interpreter is exiting, Python ends any daemon thread that asks for the GIL, by unwinding its
// stack. That aborts the process at the first `noexcept` frame, and nanobind's own guards are such frames.
// Here the thread sleeps for good instead.

#include <Python.h>

#include <optional>
#include <type_traits>
#include <utility>

#include <perdure/detail/function_ref.hpp>

namespace perdure::python {

[[noreturn]] void sleep_for_good();
[[nodiscard]] bool is_main_thread();

void run_without_gil(detail::FunctionRef<void()> work);
/// For a callback, within `run_without_gil`. `work` does not throw.
void run_with_gil(detail::FunctionRef<void()> work) noexcept;

template <class Work>
auto without_gil(Work&& work) {
  if constexpr (std::is_void_v<decltype(work())>) {
    run_without_gil(work);
  } else {
    std::optional<decltype(work())> result;
    run_without_gil([&] { result.emplace(work()); });
    return *std::move(result);
  }
}

}  // namespace perdure::python
