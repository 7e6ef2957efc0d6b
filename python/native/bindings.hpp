#pragma once

// The module perdure._native. It is thin, and python/perdure/_native.pyi describes it.

#include <nanobind/nanobind.h>

namespace perdure::python {

void translate_errors();
void bind_store(nanobind::module_& module);
void bind_heap(nanobind::module_& module);

}  // namespace perdure::python
