#include <fcntl.h>
#include <setjmp.h>
#include <signal.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "scenarios.h"

static sigjmp_buf before_fault;

static void leave_fault(int number) { siglongjmp(before_fault, number); }

static bool faults(volatile char* address, bool writes) {
  CHECK(sigaction(SIGSEGV, &(struct sigaction){.sa_handler = leave_fault}, NULL) == 0);
  if (sigsetjmp(before_fault, 1) != 0) return true;
  const char found = *address;
  if (writes) *address = found;
  return false;
}

static bool is_filled(const char* start, size_t size, char value) {
  return start[0] == value && memcmp(start, start + 1, size - 1) == 0;
}

static char* map_anonymous(size_t size, int protection) {
  char* const start = mmap(NULL, size, protection, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  CHECK(start != MAP_FAILED);
  return start;
}

void protections(void) {
  const unsigned char return_42[] = {0xb8, 42, 0, 0, 0, 0xc3};
  char* const hidden = map_anonymous(3 * page, PROT_READ | PROT_WRITE);
  char* const constant = hidden + page;
  char* const code = constant + page;
  memset(hidden, 'h', page);
  memset(constant, 'c', page);
  memcpy(code, return_42, sizeof return_42);
  CHECK(mprotect(hidden, page, PROT_NONE) == 0 && mprotect(constant, page, PROT_READ) == 0);
  CHECK(mprotect(code, page, PROT_READ | PROT_EXEC) == 0);
  await_resume();
  CHECK(faults(hidden, false) && faults(constant, true) && faults(code, true));
  CHECK(is_filled(constant, page, 'c'));
  CHECK(((int (*)(void))(uintptr_t)code)() == 42);
  CHECK(mprotect(hidden, page, PROT_READ) == 0 && is_filled(hidden, page, 'h'));
}

void program_break(void) {
  char* const start = sbrk(0);
  CHECK(brk(start + 100 * page) == 0);
  memset(start, 'a', 100 * page);
  await_resume();
  CHECK(syscall(SYS_brk, 0) == (long)(start + 100 * page) && is_filled(start, 100 * page, 'a'));
  CHECK(brk(start + 10 * page) == 0 && brk(start + 50 * page) == 0);
  await_resume();
  CHECK(faults(start + 51 * page, false) && brk(start + 900 * page) == 0);
  CHECK(is_filled(start, 10 * page, 'a') && is_filled(start + 11 * page, 889 * page, 0));
}

static void (*at_bottom)(void);

static void descend(int depth) {
  char frame[10000];
  memset(frame, depth, sizeof frame);
  depth == 0 ? at_bottom() : descend(depth - 1);
  CHECK(is_filled(frame, sizeof frame, (char)depth));
}

void growing_stack(void) {
  at_bottom = await_resume;
  descend(2);
  descend(120);
  descend(40);
}

static void turn_back(void) {}

/// Frames that a checkpoint has found dead come to life with the very same bytes.
void repeated_frames(void) {
  at_bottom = turn_back;
  descend(10);
  await_checkpoint();
  at_bottom = await_resume;
  descend(10);
}

void file_pages(void) {
  char content[4 * 4096];
  memset(content, 'f', sizeof content);
  int file = open("mapped", O_WRONLY | O_CREAT, 0600);
  CHECK(write(file, content, sizeof content) == sizeof content && close(file) == 0);
  file = open("mapped", O_RDONLY);
  char* const own = mmap(NULL, sizeof content, PROT_READ | PROT_WRITE, MAP_PRIVATE, file, 0);
  const char* const shared = mmap(NULL, sizeof content, PROT_READ, MAP_SHARED, file, 0);
  CHECK(own != MAP_FAILED && shared != MAP_FAILED && close(file) == 0);
  memset(own + page, 'w', page);
  memset(own + 2 * page, 0, page);
  await_resume();
  CHECK(is_filled(own, page, 'f') && is_filled(own + page, page, 'w') && is_filled(own + 2 * page, page, 0));
  CHECK(madvise(own + page, page, MADV_DONTNEED) == 0);
  await_resume();
  CHECK(is_filled(own, 2 * page, 'f') && is_filled(own + 2 * page, page, 0));
  CHECK(is_filled(shared, sizeof content, 'f'));
}

void reservation(void) {
  const size_t gib = (size_t)1 << 30;
  char* const start = map_anonymous(256 * gib, PROT_NONE);
  CHECK(mprotect(start, 64 * gib, PROT_READ | PROT_WRITE) == 0);
  for (size_t at = 0; at < 64; at += 8) start[at * gib + at] = 'a';
  await_resume();
  for (size_t at = 4; at < 64; at += 8) start[at * gib + at] = 'a';
  await_resume();
  for (size_t at = 0; at < 64; ++at) CHECK(start[at * gib + at] == (at % 4 == 0 ? 'a' : 0));
  CHECK(faults(start + 255 * gib, false));
}

/// A call that touches no stack.
#define BARE_CALL(result, number, descriptor, bytes, size)               \
  __asm__ volatile("syscall"                                             \
                   : "=a"(result)                                        \
                   : "a"(number), "D"(descriptor), "S"(bytes), "d"(size) \
                   : "rcx", "r11", "memory")

/// For each byte of input it changes one word in each of 64 pages of its stack, and 1000 words beyond the red
/// zone, and no other word of it. At the input's end it tells how many of those that it wrote are there.
void sparse_stack(void) {
  enum { pages = 64, page_words = 512, red_words = 16, far_words = 1000 };
  volatile uint64_t frame[pages][page_words];
  static volatile uint64_t* pointer;
  static char said[] = "step 0\n";
  static uint64_t mark = 0x6d61726b00;
  static long result;
  static int at;
  static int kept[3];
  __asm__ volatile("mov %%rsp, %0" : "=r"(pointer));
  for (at = 1; at <= red_words; ++at) pointer[-at] = UINT64_MAX;
  while (true) {
    ++mark;
    for (at = 0; at < pages; ++at) frame[at][7] = mark;
    for (at = 1; at <= far_words; ++at) pointer[-red_words - at] = mark;
    BARE_CALL(result, (long)SYS_write, (long)STDERR_FILENO, said, sizeof said - 1);
    ++said[5];
    BARE_CALL(result, (long)SYS_read, (long)STDIN_FILENO, said + 4, 1L);
    if (result != 1) break;
  }
  for (at = 0; at < pages; ++at) kept[0] += frame[at][7] == mark;
  for (at = 1; at <= red_words; ++at) kept[1] += pointer[-at] == UINT64_MAX;
  for (at = 1; at <= far_words; ++at) kept[2] += pointer[-red_words - at] == mark;
  say(STDOUT_FILENO, "%d in the frame, %d in the red zone, %d beyond", kept[0], kept[1], kept[2]);
}
