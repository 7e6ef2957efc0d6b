// Is resumed in a coroutine whose stack is a local array, so that live frames lie beyond the stack pointer.

#include <string.h>
#include <ucontext.h>
#include <unistd.h>

#include "gates.h"

static ucontext_t caller;
static ucontext_t coroutine;

static void call_from_deeper_frame(void) {
  char live[20000];
  memset(live, 'L', sizeof live);
  CHECK(swapcontext(&caller, &coroutine) == 0);
  for (size_t at = 0; at < sizeof live; ++at) CHECK(live[at] == 'L');
}

int main(void) {
  char stack[65536];
  CHECK(getcontext(&coroutine) == 0);
  coroutine.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
  coroutine.uc_link = &caller;
  makecontext(&coroutine, await_resume, 0);
  call_from_deeper_frame();
  say(STDERR_FILENO, "passed\n");
  return 0;
}
