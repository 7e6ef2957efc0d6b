#include <errno.h>
#include <linux/capability.h>
#include <linux/futex.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/select.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "scenarios.h"

enum { worker_count = 3 };

static _Thread_local long own_number;
static _Thread_local volatile sig_atomic_t is_signalled;
static atomic_int ready_count;
static pthread_mutex_t robust[worker_count];
static bool keeps_ids;

static void note_signal(int number) { is_signalled = number; }

static void check_capabilities(void) {
  struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
  struct __user_cap_data_struct sets[2];
  CHECK(syscall(SYS_capget, &header, sets) == 0);
  for (int half = 0; half < 2 && geteuid() != 0; ++half) {
    CHECK((sets[half].effective | sets[half].permitted | sets[half].inheritable) == 0);
  }
}

/// It ends with its robust mutex held.
static void* work(void* number) {
  const pid_t id = gettid();
  char name[16] = "worker 0";
  char found[16];
  own_number = (long)number;
  name[7] = (char)('0' + own_number);
  CHECK(pthread_setname_np(pthread_self(), name) == 0 && pthread_mutex_lock(&robust[own_number]) == 0);
  ++ready_count;
  while (!is_signalled) nap();
  CHECK(own_number == (long)number && (gettid() == id) == keeps_ids);
  CHECK(pthread_getname_np(pthread_self(), found, sizeof found) == 0 && strcmp(name, found) == 0);
  check_capabilities();
  return number;
}

static void* give_back(void* value) { return value; }

static void resume_with_workers(void) {
  const pid_t process = getpid();
  const uid_t user = getuid();
  pthread_mutexattr_t kind;
  pthread_t workers[worker_count];
  pthread_mutexattr_init(&kind);
  pthread_mutexattr_setrobust(&kind, PTHREAD_MUTEX_ROBUST);
  CHECK(sigaction(SIGUSR1, &(struct sigaction){.sa_handler = note_signal}, NULL) == 0);
  own_number = -1;
  for (long at = 0; at < worker_count; ++at) {
    CHECK(pthread_mutex_init(&robust[at], &kind) == 0 &&
          pthread_create(&workers[at], NULL, work, (void*)at) == 0);
  }
  while (ready_count < worker_count) nap();
  await_resume();
  CHECK((getpid() == process) == keeps_ids && gettid() == getpid() && getuid() == user && own_number == -1);
  check_capabilities();
  void* result;
  for (long at = 0; at < worker_count; ++at) {
    CHECK(pthread_mutex_trylock(&robust[at]) == EBUSY && pthread_kill(workers[at], SIGUSR1) == 0);
    CHECK(pthread_join(workers[at], &result) == 0 && result == (void*)at);
    if (keeps_ids) CHECK(pthread_mutex_trylock(&robust[at]) == EOWNERDEAD);
  }
  CHECK(!is_signalled && pthread_create(workers, NULL, give_back, &kind) == 0);
  CHECK(pthread_join(workers[0], &result) == 0 && result == &kind);
}

void threads(void) {
  static pthread_mutex_t recursive = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
  keeps_ids = true;
  CHECK(pthread_mutex_lock(&recursive) == 0);
  resume_with_workers();
  CHECK(pthread_mutex_trylock(&recursive) == 0);
  for (int held = 2; held >= 0; --held) CHECK(pthread_mutex_unlock(&recursive) == (held > 0 ? 0 : EPERM));
}

void new_ids(void) { resume_with_workers(); }

enum Wait {
  in_read,
  in_long_write,
  in_poll,
  in_timed_poll,
  in_select,
  in_futex,
  in_timed_futex,
  in_sigwait,
  in_sigsuspend,
  in_long_sleep,
  in_short_sleeps,
  wait_count
};

static int wake_pipe[2];
static int full_pipe[2];
enum { long_message_words = 50000 };
static int long_message[long_message_words];
static atomic_int is_woken;

static void sleep_fully(void) {
  const long sleep_ns = 20000000;
  struct timespec start;
  struct timespec end;
  clock_gettime(CLOCK_MONOTONIC, &start);
  CHECK(nanosleep(&(struct timespec){0, sleep_ns}, NULL) == 0);
  clock_gettime(CLOCK_MONOTONIC, &end);
  CHECK((end.tv_sec - start.tv_sec) * 1000000000 + end.tv_nsec - start.tv_nsec >= sleep_ns);
}

/// None of these calls is tried again, so one that a pause or a resume disturbs is noticed.
static void* wait_once(void* number) {
  const enum Wait kind = (enum Wait)(long)number;
  struct timespec hour = {3600, 0};
  struct pollfd watched = {wake_pipe[0], POLLIN, 0};
  fd_set readable = {0};
  sigset_t signals;
  char byte = 0;
  FD_SET(wake_pipe[0], &readable);
  sigemptyset(&signals);
  ++ready_count;
  if (kind == in_read) CHECK(read(wake_pipe[0], &byte, 1) == 1 && byte == 'g');
  if (kind == in_long_write)
    CHECK(write(full_pipe[1], long_message, sizeof long_message) == sizeof long_message);
  if (kind == in_poll || kind == in_timed_poll) CHECK(poll(&watched, 1, kind == in_poll ? -1 : 3600000) == 1);
  if (kind == in_select) CHECK(pselect(wake_pipe[0] + 1, &readable, NULL, NULL, &hour, &signals) == 1);
  if (kind == in_futex || kind == in_timed_futex) {
    CHECK(syscall(SYS_futex, &is_woken, FUTEX_WAIT_PRIVATE, 0, kind == in_futex ? NULL : &hour) == 0 ||
          errno == EAGAIN);
  }
  if (kind == in_sigwait) {
    sigaddset(&signals, SIGUSR2);
    CHECK(sigwaitinfo(&signals, NULL) == SIGUSR2);
  }
  if (kind == in_sigsuspend) CHECK(sigsuspend(&signals) == -1 && is_signalled == SIGUSR2);
  if (kind == in_long_sleep) CHECK(nanosleep(&hour, &hour) == -1 && is_signalled && hour.tv_sec > 3000);
  while (kind == in_short_sleeps && !is_woken) sleep_fully();
  CHECK(is_woken);
  CHECK(pthread_sigmask(SIG_BLOCK, NULL, &signals) == 0 && sigismember(&signals, SIGUSR2) == 1);
  return NULL;
}

void waits(void) {
  pthread_t waiters[wait_count];
  sigset_t blocked;
  sigemptyset(&blocked);
  sigaddset(&blocked, SIGUSR2);
  for (int at = 0; at < long_message_words; ++at) long_message[at] = at;
  CHECK(pipe(wake_pipe) == 0 && pipe(full_pipe) == 0 && pthread_sigmask(SIG_BLOCK, &blocked, NULL) == 0);
  const struct sigaction action = {.sa_handler = note_signal};
  CHECK(sigaction(SIGUSR1, &action, NULL) == 0 && sigaction(SIGUSR2, &action, NULL) == 0);
  for (long at = 0; at < wait_count; ++at)
    CHECK(pthread_create(&waiters[at], NULL, wait_once, (void*)at) == 0);
  while (ready_count < wait_count) nap();
  await_checkpoint();
  await_resume();
  is_woken = 1;
  say(wake_pipe[1], "go");
  for (size_t at = 0; at < long_message_words * sizeof(int);) {
    char piece[4096];
    const ssize_t count = read(full_pipe[0], piece, sizeof piece);
    CHECK(count > 0 && memcmp(piece, (char*)long_message + at, (size_t)count) == 0);
    at += (size_t)count;
  }
  CHECK(syscall(SYS_futex, &is_woken, FUTEX_WAKE_PRIVATE, 2) >= 0);
  CHECK(pthread_kill(waiters[in_sigwait], SIGUSR2) == 0 &&
        pthread_kill(waiters[in_sigsuspend], SIGUSR2) == 0);
  // A signal may come just before the sleep begins again.
  while (pthread_tryjoin_np(waiters[in_long_sleep], NULL) == EBUSY) {
    pthread_kill(waiters[in_long_sleep], SIGUSR1);
    nap();
  }
  for (int at = 0; at < wait_count; ++at) CHECK(at == in_long_sleep || pthread_join(waiters[at], NULL) == 0);
}

static void* outlive(void* main_thread) {
  CHECK(pthread_join((pthread_t)main_thread, NULL) == 0);
  await_resume();
  _exit(5);
}

void early_main_exit(void) {
  pthread_t other;
  CHECK(pthread_create(&other, NULL, outlive, (void*)pthread_self()) == 0);
  pthread_exit(NULL);
}
