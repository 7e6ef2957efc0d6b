#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

#include "scenarios.h"

static char signal_stack[65536];
static volatile sig_atomic_t deliveries;

static bool is_blocked(int number) {
  sigset_t mask;
  return pthread_sigmask(SIG_BLOCK, NULL, &mask) == 0 && sigismember(&mask, number) == 1;
}

static sigset_t set_of(int number) {
  sigset_t set;
  sigemptyset(&set);
  sigaddset(&set, number);
  return set;
}

static void block(int number) {
  const sigset_t set = set_of(number);
  CHECK(pthread_sigmask(SIG_BLOCK, &set, NULL) == 0);
}

static void be_resumed_in_handler(int number, siginfo_t* details, void* context) {
  await_resume();
  CHECK((uintptr_t)context - (uintptr_t)signal_stack < sizeof signal_stack);
  CHECK(details->si_signo == number && is_blocked(number) && is_blocked(SIGHUP));
  ++deliveries;
}

void handlers(void) {
  const int flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART;
  struct sigaction action = {
      .sa_sigaction = be_resumed_in_handler, .sa_mask = set_of(SIGHUP), .sa_flags = flags};
  stack_t stack = {.ss_sp = signal_stack, .ss_size = sizeof signal_stack};
  CHECK(sigaltstack(&stack, NULL) == 0 && sigaction(SIGUSR1, &action, NULL) == 0);
  CHECK(signal(SIGUSR2, SIG_IGN) != SIG_ERR);
  block(SIGWINCH);
  await_resume();
  CHECK(raise(SIGUSR2) == 0 && raise(SIGUSR1) == 0 && deliveries == 1);
  CHECK(is_blocked(SIGWINCH) && !is_blocked(SIGHUP) && !is_blocked(SIGUSR1));
  CHECK(sigaction(SIGUSR1, NULL, &action) == 0 && (action.sa_flags & flags) == flags);
  CHECK(sigaction(SIGALRM, NULL, &action) == 0 && action.sa_handler == SIG_DFL);
  CHECK(sigaltstack(NULL, &stack) == 0 && stack.ss_sp == signal_stack && stack.ss_flags == 0);
}

/// The value that came with it, or -1 if it is not pending.
static int take_pending(int number) {
  const sigset_t set = set_of(number);
  siginfo_t details;
  return sigtimedwait(&set, &details, &(struct timespec){0}) == number ? details.si_value.sival_int : -1;
}

static void* take_own_signal(void* barrier) {
  pthread_barrier_wait(barrier);
  CHECK(take_pending(SIGUSR2) == 22);
  return NULL;
}

void pending_signals(void) {
  block(SIGUSR1);
  block(SIGUSR2);
  block(SIGRTMIN);
  pthread_barrier_t barrier;
  pthread_t other;
  pthread_barrier_init(&barrier, NULL, 2);
  CHECK(pthread_create(&other, NULL, take_own_signal, &barrier) == 0);
  CHECK(pthread_sigqueue(other, SIGUSR2, (union sigval){22}) == 0 && kill(getpid(), SIGUSR1) == 0);
  for (int value = 1; value <= 3; ++value) CHECK(sigqueue(getpid(), SIGRTMIN, (union sigval){value}) == 0);
  await_resume();
  CHECK(take_pending(SIGUSR1) == 0 && take_pending(SIGUSR2) == -1);
  for (int value = 1; value <= 3; ++value) CHECK(take_pending(SIGRTMIN) == value);
  CHECK(take_pending(SIGRTMIN) == -1);
  pthread_barrier_wait(&barrier);
  CHECK(pthread_join(other, NULL) == 0);
}

static void count_delivery(int number) { deliveries += number == SIGALRM; }

void timers(void) {
  struct itimerval timer = {{500, 0}, {1000, 0}};
  CHECK(sigaction(SIGALRM, &(struct sigaction){.sa_handler = count_delivery}, NULL) == 0);
  CHECK(setitimer(ITIMER_VIRTUAL, &timer, NULL) == 0 && setitimer(ITIMER_PROF, &timer, NULL) == 0);
  // So short that it often runs out during a pause.
  CHECK(setitimer(ITIMER_REAL, &(struct itimerval){{0, 300}, {0, 300}}, NULL) == 0);
  for (int round = 0; round < 3; ++round) {
    await_resume();
    for (const int before = deliveries; deliveries < before + 3;) nap();
  }
  for (int kind = ITIMER_VIRTUAL; kind <= ITIMER_PROF; ++kind) {
    CHECK(getitimer(kind, &timer) == 0 && timer.it_interval.tv_sec == 500);
    CHECK(timer.it_value.tv_sec > 900 && timer.it_value.tv_sec <= 1000);
  }
}

static int64_t read_clock(clockid_t clock, bool asks_kernel) {
  struct timespec now;
  CHECK((asks_kernel ? syscall(SYS_clock_gettime, clock, &now) : clock_gettime(clock, &now)) == 0);
  return now.tv_sec * 1000000000 + now.tv_nsec;
}

static void watch_clocks(void) {
  static const clockid_t kinds[] = {CLOCK_MONOTONIC, CLOCK_BOOTTIME};
  static int64_t last[2];
  for (int turn = 0; turn < 4; ++turn) {
    const int64_t now = read_clock(kinds[turn / 2], turn % 2 == 0);
    CHECK(now >= last[turn / 2]);
    last[turn / 2] = now;
  }
  nap();
}

void clocks(void) {
  watch_clocks();
  work_until_resume(watch_clocks);
  watch_clocks();
  const int64_t difference = read_clock(CLOCK_REALTIME, true) - read_clock(CLOCK_REALTIME, false);
  CHECK(difference / 1000000000 / 60 == 0);
}
