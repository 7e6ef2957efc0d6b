#include "gil.hpp"

#include <unistd.h>

#include <exception>

namespace perdure::python {

void sleep_for_good() {
  while (true) ::pause();
}

bool is_main_thread() { return ::gettid() == ::getpid(); }

void run_without_gil(detail::FunctionRef<void()> work) {
  std::exception_ptr failure;
  PyThreadState* const thread = PyEval_SaveThread();
  try {
    work();
  } catch (...) {
    failure = std::current_exception();
  }
  try {
    PyEval_RestoreThread(thread);
  } catch (...) {
    sleep_for_good();
  }
  if (failure) std::rethrow_exception(failure);
}

void run_with_gil(detail::FunctionRef<void()> work) noexcept {
  try {
    const PyGILState_STATE before = PyGILState_Ensure();
    work();
    PyGILState_Release(before);
  } catch (...) {
    sleep_for_good();
  }
}

}  // namespace perdure::python
