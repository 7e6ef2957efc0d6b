#pragma once

#include <nanobind/nanobind.h>
#include <perdure/group.h>

#include <exception>
#include <thread>

namespace perdure::python {

/// A `pd_group` that calls the methods of a `perdure._mpi.Group`. It outlasts the store that it serves.
class PythonGroup {
 public:
  explicit PythonGroup(nanobind::object methods) : methods_(std::move(methods)) {}

  [[nodiscard]] pd_group functions();
  /// Throws what a method has raised, once. That says more than the store's own error. Needs the GIL.
  void rethrow_failure();
  /// Throws within a method, where a finalizer may run. A call on the store would wait for itself.
  void refuse_reentry() const;

 private:
  template <class... Args>
  static int call(void* context, const char* method, bool* answer, const Args&... args) noexcept;

  nanobind::object methods_;
  int size_ = 0;
  std::thread::id thread_in_method_;  ///< Guarded by the GIL.
  std::exception_ptr failure_;
};

}  // namespace perdure::python
