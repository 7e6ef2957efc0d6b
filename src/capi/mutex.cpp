#include <perdure/mutex.hpp>

#include "capi/boundary.hpp"

using namespace perdure::capi;

static_assert(sizeof(pd_mutex) == sizeof(perdure::mutex) && alignof(pd_mutex) == alignof(perdure::mutex));

namespace {

perdure::mutex& mutex_of(pd_mutex* mutex) {
  return *reinterpret_cast<perdure::mutex*>(required(mutex, "mutex"));
}

}  // namespace

int pd_mutex_lock(pd_mutex* mutex) {
  return guarded([&] { mutex_of(mutex).lock(); });
}

int pd_mutex_trylock(pd_mutex* mutex) {
  return guarded(
      [&]() -> int { return mutex_of(mutex).try_lock() ? PD_OK : report(PD_LOCKED, "the mutex is held"); });
}

int pd_mutex_unlock(pd_mutex* mutex) {
  return guarded([&] { mutex_of(mutex).unlock(); });
}
