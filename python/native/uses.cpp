#include "uses.hpp"

#include "base/error.hpp"
#include "base/threads.hpp"

namespace perdure::python {

Uses::Use::Use(Uses& uses) : uses_(uses) {
  uses.require_own_process();
  std::uint32_t word = uses.word_.load();
  do {
    if ((word & closed_bit) != 0) fail(ErrorCode::misuse, "this {} is closed", uses.noun_);
  } while (!uses.word_.compare_exchange_weak(word, word + 1));
}

Uses::Use::~Use() {
  if (--uses_.word_ == closed_bit) futex_wake_all(&uses_.word_);
}

void Uses::require_own_process() const {
  if (!is_inherited()) return;
  fail(ErrorCode::forked, "this {} was opened before a fork. Open it again in the child", noun_);
}

bool Uses::try_close(detail::FunctionRef<void()> wake, detail::FunctionRef<void()> end) {
  constexpr std::chrono::milliseconds patience{20};
  word_ |= closed_bit;
  if (is_inherited()) return true;
  const std::lock_guard turn(closing_);
  if (const std::uint32_t word = word_.load(); word != closed_bit) {
    wake();
    futex_wait(&word_, word, patience);
    if (word_.load() != closed_bit) return false;
  }
  end();
  return true;
}

}  // namespace perdure::python
