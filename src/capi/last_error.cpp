// Each thread's last error. The message hangs from a pthread key, since a `thread_local` string would be
// gone by the time an `atexit` handler or another key's destructor calls pd_close.

#include <pthread.h>

#include <cstdlib>
#include <cstring>
#include <optional>

#include "capi/boundary.hpp"

namespace perdure::capi {
namespace {

thread_local int last_code = PD_OK;

/// Empty if the process has run out of keys.
std::optional<pthread_key_t> message_key() noexcept {
  static const std::optional<pthread_key_t> key = []() -> std::optional<pthread_key_t> {
    pthread_key_t created{};
    if (::pthread_key_create(&created, std::free) != 0) return std::nullopt;
    return created;
  }();
  return key;
}

char* last_message() noexcept {
  const auto key = message_key();
  return key ? static_cast<char*>(::pthread_getspecific(*key)) : nullptr;
}

void keep_message(std::string_view message) noexcept {
  const auto key = message_key();
  if (!key) return;
  char* previous = last_message();
  // A loop of lookups that miss repeats one message.
  if (previous != nullptr && message == previous) return;
  char* copy = ::strndup(message.data(), message.size());
  // This can fail only for a thread's first message, when there is no previous one to dangle.
  if (::pthread_setspecific(*key, copy) != 0) std::free(copy);
  std::free(previous);
}

}  // namespace

int report(int code, std::string_view message) noexcept {
  keep_message(message);
  last_code = code;
  return code;
}

}  // namespace perdure::capi

using namespace perdure::capi;

const char* pd_last_error() {
  if (last_code == PD_OK) return "";
  const char* message = last_message();
  return message != nullptr ? message : "there was no memory left for the message; see pd_last_code()";
}

int pd_last_code() { return last_code; }

void pd_clear_error() { last_code = PD_OK; }
