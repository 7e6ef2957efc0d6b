#include "ctrl_c.hpp"

#include <atomic>
#include <cerrno>
#include <thread>

#include "gil.hpp"

namespace perdure::python {
namespace {

struct sigaction pythons_action;
std::atomic<Store*> store_to_wake = nullptr;
/// The main thread has been interrupted, and is still in its wait.
std::atomic<bool> is_wake_owed = false;
std::atomic<int> running_handlers = 0;
/// A child that another thread forks during the wait inherits the handler.
std::atomic<pid_t> waiting_process = 0;

void pass_on_and_wake(int number) {
  const int saved_errno = errno;
  ++running_handlers;
  pythons_action.sa_handler(number);
  Store* const store = store_to_wake.load();
  if (store != nullptr && waiting_process.load() == ::getpid()) {
    is_wake_owed = true;
    store->interrupt();
  }
  --running_handlers;
  errno = saved_errno;
}

}  // namespace

CtrlCWakes::CtrlCWakes(Store& store) : store_(store) {
  struct sigaction action{};
  if (!is_main_thread() || ::sigaction(SIGINT, nullptr, &action) != 0) return;
  if ((action.sa_flags & SA_SIGINFO) != 0 || action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN)
    return;
  if (action.sa_handler != pass_on_and_wake) pythons_action = action;
  waiting_process = ::getpid();
  store_to_wake = &store;
  action.sa_handler = pass_on_and_wake;
  ::sigaction(SIGINT, &action, nullptr);
  is_installed_ = true;
  // One may have come since Python last looked. Asking clears it, so it is set again.
  if (PyOS_InterruptOccurred() != 0) {
    PyErr_SetInterrupt();
    is_wake_owed = true;
    store.interrupt();
  }
}

CtrlCWakes::~CtrlCWakes() {
  if (!is_installed_) {
    // This other thread's wait may have taken the interrupt.
    if (is_wake_owed && store_to_wake == &store_) store_.interrupt();
    return;
  }
  ::sigaction(SIGINT, &pythons_action, nullptr);
  store_to_wake = nullptr;
  while (running_handlers.load() != 0) std::this_thread::yield();
  is_wake_owed = false;
}

}  // namespace perdure::python
