// Programs for the tests of what the command does around them.

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "scenarios.h"

/// Holds its arguments open as inputs.
void two_gates(void) {
  for (char** input = arguments; *input != NULL; ++input) CHECK(open(*input, O_RDONLY) >= 0);
  await_resume();
  await_resume();
}

static bool is_wanted(const char* kind) { return strcmp(arguments[0], kind) == 0; }

static void have_descriptor(int descriptor) {
  CHECK(descriptor >= 0);
  await_resume();
  close(descriptor);
}

static void have_child(void) {
  int ends[2];
  CHECK(pipe(ends) == 0);
  if (fork() == 0) {
    close(ends[1]);
    _exit((int)read(ends[0], ends, 1));
  }
  have_descriptor(ends[1]);
  CHECK(wait(NULL) > 0);
}

/// Has one at its second gate, and none at the first and third.
void obstacle(void) {
  await_resume();
  if (is_wanted("socket")) have_descriptor(socket(AF_UNIX, SOCK_STREAM, 0));
  if (is_wanted("device")) have_descriptor(open("/dev/ptmx", O_RDWR | O_NOCTTY));
  if (is_wanted("removed_file")) have_descriptor(open(".", O_RDWR | O_TMPFILE, 0600));
  if (is_wanted("epoll")) have_descriptor(epoll_create1(0));
  if (is_wanted("child")) have_child();
  if (is_wanted("lock")) {
    const int file = open("locked", O_RDWR | O_CREAT, 0600);
    CHECK(flock(file, LOCK_EX) == 0);
    have_descriptor(file);
  }
  if (is_wanted("shared_memory")) {
    void* const shared = mmap(NULL, page, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    await_resume();
    CHECK(munmap(shared, page) == 0);
  }
  if (is_wanted("timer")) {
    timer_t timer;
    CHECK(timer_create(CLOCK_MONOTONIC, NULL, &timer) == 0);
    await_resume();
    CHECK(timer_delete(timer) == 0);
  }
  await_resume();
}

/// Reads its input only between its gates.
void late_input(void) {
  char text[6] = "";
  await_resume();
  CHECK(read(STDIN_FILENO, text, 5) == 5);
  await_resume();
  say(STDOUT_FILENO, "%s", text);
}

static void tell_signal(int number) { say(STDERR_FILENO, "caught %d.\n", number); }

void catch_signals(void) {
  const int numbers[] = {SIGHUP, SIGINT, SIGQUIT, SIGUSR1, SIGUSR2, SIGTERM, SIGWINCH, SIGRTMIN};
  const struct sigaction action = {.sa_handler = tell_signal};
  for (size_t at = 0; at < sizeof numbers / sizeof numbers[0]; ++at) {
    CHECK(sigaction(numbers[at], &action, NULL) == 0);
  }
  await_resume();
}

/// Each time in a new place, so that old places must be given back too.
static void rewrite_memory(void) {
  static char* block;
  static size_t round;
  const size_t size = 32 * page;
  if (block != NULL) {
    for (size_t at = 0; at < size; at += page) CHECK(block[at] == (char)(round | 1));
    CHECK(munmap(block, size) == 0);
  }
  char* const place = (char*)0x200000000000 + ++round * 512 * page;
  block = mmap(place, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
  CHECK(block == place);
  memset(block, (char)(round | 1), size);
  nap();
}

void churn(void) { work_until_resume(rewrite_memory); }

/// Starts a command as a shell starts a job.
void own_group(void) {
  CHECK(setpgid(0, 0) == 0);
  CHECK(signal(SIGTSTP, SIG_DFL) != SIG_ERR);
  CHECK(execvp(arguments[0], arguments) == 0);
}
