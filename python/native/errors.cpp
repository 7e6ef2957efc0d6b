#include <perdure/error.hpp>

#include <new>
#include <string_view>
#include <system_error>

#include "bindings.hpp"

namespace perdure::python {
namespace {

/// `types` gives the class and the `ErrorCode` for each number.
void set_python_error(nanobind::handle types, ErrorCode code, std::string_view message) {
  const nanobind::object entry = types[nanobind::int_(static_cast<int>(code))];
  const nanobind::object text = nanobind::steal(
      PyUnicode_DecodeUTF8(message.data(), static_cast<Py_ssize_t>(message.size()), "backslashreplace"));
  if (!text) return;
  const nanobind::object type = entry[0];
  const nanobind::object error = type(text);
  error.attr("code") = nanobind::object(entry[1]);
  PyErr_SetObject(type.ptr(), error.ptr());
}

void translate(const std::exception_ptr& failure, void* table) {
  const nanobind::handle types(static_cast<PyObject*>(table));
  try {
    std::rethrow_exception(failure);
  } catch (const Error& error) {
    set_python_error(types, error.code(), error.what());
  } catch (const std::system_error& error) {
    set_python_error(types, ErrorCode::io, error.what());
  } catch (const std::bad_alloc&) {
    set_python_error(types, ErrorCode::out_of_memory,
                     "there is not enough memory, or the heap has reached its max_size");
  }
}

}  // namespace

void translate_errors() {
  // The table is never freed, since errors may be raised until the very end.
  nanobind::object types = nanobind::module_::import_("perdure._errors").attr("TYPES_BY_NUMBER");
  nanobind::register_exception_translator(translate, types.release().ptr());
}

}  // namespace perdure::python
