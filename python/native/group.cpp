#include "group.hpp"

#include <array>
#include <utility>

#include "base/bytes.hpp"
#include "base/error.hpp"
#include "gil.hpp"

namespace perdure::python {
namespace {

PyObject* lend(const void* data, std::size_t size_bytes, int access) {
  static char nothing = 0;
  char* const start = size_bytes == 0 ? &nothing : static_cast<char*>(const_cast<void*>(data));
  return PyMemoryView_FromMemory(start, static_cast<Py_ssize_t>(size_bytes), access);
}

PyObject* argument(int number) { return PyLong_FromLong(number); }
PyObject* argument(Bytes bytes) { return lend(bytes.data(), bytes.size(), PyBUF_READ); }
PyObject* argument(MutableBytes bytes) { return lend(bytes.data(), bytes.size(), PyBUF_WRITE); }

Bytes to_send(const void* data, std::size_t size_bytes) {
  return {static_cast<const std::byte*>(data), size_bytes};
}

MutableBytes to_fill(void* data, std::size_t size_bytes) {
  return {static_cast<std::byte*>(data), size_bytes};
}

}  // namespace

template <class... Args>
int PythonGroup::call(void* context, const char* method, bool* answer, const Args&... args) noexcept {
  auto& group = *static_cast<PythonGroup*>(context);
  bool has_failed = false;
  run_with_gil([&] {
    group.thread_in_method_ = std::this_thread::get_id();
    // Plain pointers, since no destructor may run if Python ends this thread.
    PyObject* const function = PyObject_GetAttrString(group.methods_.ptr(), method);
    const std::array<PyObject*, sizeof...(Args)> values = {argument(args)...};
    PyObject* const result = PyErr_Occurred() != nullptr
                                 ? nullptr
                                 : PyObject_Vectorcall(function, values.data(), values.size(), nullptr);
    has_failed = result == nullptr;
    if (has_failed) group.failure_ = std::make_exception_ptr(nanobind::python_error());
    if (answer != nullptr) *answer = result == Py_True;
    Py_XDECREF(result);
    Py_XDECREF(function);
    for (PyObject* const value : values) Py_XDECREF(value);
    group.thread_in_method_ = {};
  });
  return has_failed ? 1 : 0;
}

pd_group PythonGroup::functions() {
  constexpr std::size_t pair_bytes = 2 * sizeof(std::int64_t);
  size_ = nanobind::cast<int>(methods_.attr("size"));
  return {
      .context = this,
      .rank = nanobind::cast<int>(methods_.attr("rank")),
      .size = size_,
      .all_gather =
          [](void* context, const void* own, void* all, std::size_t size_bytes) {
            const auto ranks = static_cast<std::size_t>(static_cast<PythonGroup*>(context)->size_);
            return call(context, "all_gather", nullptr, to_send(own, size_bytes),
                        to_fill(all, ranks * size_bytes));
          },
      .exchange =
          [](void* context, int to, const void* out, std::size_t out_bytes, int from, void* in,
             std::size_t in_bytes) {
            return call(context, "exchange", nullptr, to, to_send(out, out_bytes), from,
                        to_fill(in, in_bytes));
          },
      .start_minimum =
          [](void* context, const std::int64_t* own) {
            return call(context, "start_minimum", nullptr, to_send(own, pair_bytes));
          },
      .finish_minimum =
          [](void* context, int wait, int* has_ended, std::int64_t* least) {
            bool answer = false;
            const int result = call(context, "finish_minimum", &answer, wait, to_fill(least, pair_bytes));
            *has_ended = answer ? 1 : 0;
            return result;
          },
      .release = [](void* context, int is_in_step) { call(context, "release", nullptr, is_in_step); },
  };
}

void PythonGroup::rethrow_failure() {
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
}

void PythonGroup::refuse_reentry() const {
  if (thread_in_method_ != std::this_thread::get_id()) return;
  fail(ErrorCode::misuse,
       "a store was called while this thread talks to the other ranks, as from a finalizer");
}

}  // namespace perdure::python
