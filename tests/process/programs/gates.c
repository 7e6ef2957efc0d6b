#include "gates.h"

#include <errno.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

static char home[PATH_MAX];
static int gates;

__attribute__((constructor)) static void note_home(void) { CHECK(getcwd(home, sizeof home) != NULL); }

void fail_check(const char* condition, const char* file, int line) {
  say(STDERR_FILENO, "%s:%d: %s does not hold (errno %d, after gate %d)\n", file, line, condition, errno,
      gates);
  _exit(1);
}

void say(int descriptor, const char* format, ...) {
  char text[1024];
  va_list arguments;
  va_start(arguments, format);
  const int size = vsnprintf(text, sizeof text, format, arguments);
  va_end(arguments);
  if (write(descriptor, text, (size_t)size) != size) _exit(1);
}

void nap(void) { usleep(1000); }

static void pass_gate(const char* wish, void (*work)(void)) {
  char path[PATH_MAX + 32];
  snprintf(path, sizeof path, "%s/gate-%d", home, ++gates);
  say(STDERR_FILENO, "gate %d awaits a %s\n", gates, wish);
  while (access(path, F_OK) != 0) work();
}

void await_checkpoint(void) { pass_gate("checkpoint", nap); }
void await_resume(void) { pass_gate("resume", nap); }
void work_until_resume(void (*work)(void)) { pass_gate("resume", work); }
