#pragma once

#include <csignal>

#include <perdure/store.hpp>

namespace perdure::python {

/// While one lasts on the main thread, SIGINT also interrupts `store`. A signal ends `Store::wait` by itself
/// only if it reaches that very thread while it sleeps, and NumPy and MPI start threads that may take it.
class CtrlCWakes {
 public:
  explicit CtrlCWakes(Store& store);
  CtrlCWakes(const CtrlCWakes&) = delete;
  CtrlCWakes& operator=(const CtrlCWakes&) = delete;
  ~CtrlCWakes();

 private:
  Store& store_;
  bool is_installed_ = false;
};

}  // namespace perdure::python
