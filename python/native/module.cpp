#include "bindings.hpp"

// NOLINTNEXTLINE(performance-unnecessary-value-param): nanobind's signature
NB_MODULE(_native, module) {
  // Daemon threads and open sections keep their objects past the exit, rightly.
  nanobind::set_leak_warnings(false);
  module.attr("version") = PERDURE_VERSION;
  perdure::python::translate_errors();
  perdure::python::bind_store(module);
  perdure::python::bind_heap(module);
}
