#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdint.h>
#include <string.h>
#include <sys/rseq.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "scenarios.h"

/// The assembly below knows these offsets.
struct Registers {
  unsigned char vectors[32][64];
  uint64_t masks[8];
  uint64_t general[15];
  uint32_t mxcsr;
};

atomic_int holding_count;
atomic_int is_released;

/// Loads all registers, spins until `is_released`, and stores them. Vectors have `width` bytes.
void hold_registers(const struct Registers* in, struct Registers* out, size_t width);

__asm__(
    ".macro each_general direction\n"
    "  .set place, 2112\n"
    "  .irp name, rax,rbx,rcx,rdx,rsi,rbp,r8,r9,r10,r11,r12,r13,r14,r15\n"
    "    \\direction mov, place, \\name\n"
    "    .set place, place + 8\n"
    "  .endr\n"
    ".endm\n"
    ".macro each_vector direction\n"
    "  cmp $32, %rdx; jb 2f; je 1f\n"
    "  .irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n"
    "    \\direction vmovdqu64, 64*\\n, zmm\\n\n"
    "  .endr\n"
    "  .irp n, 0,1,2,3,4,5,6,7\n"
    "    \\direction kmovw, 2048+8*\\n, k\\n\n"
    "  .endr\n"
    "  jmp 3f\n"
    "1:\n"
    "  .irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15\n"
    "    \\direction vmovdqu, 64*\\n, ymm\\n\n"
    "  .endr\n"
    "  jmp 3f\n"
    "2:\n"
    "  .irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15\n"
    "    \\direction movdqu, 64*\\n, xmm\\n\n"
    "  .endr\n"
    "3:\n"
    ".endm\n"
    ".macro load move, offset, name\n"
    "  \\move \\offset(%rdi), %\\name\n"
    ".endm\n"
    ".macro store move, offset, name\n"
    "  \\move %\\name, \\offset(%rdi)\n"
    ".endm\n"
    ".pushsection .text\n"
    "hold_registers:\n"
    "  push %rbx; push %rbp; push %r12; push %r13; push %r14; push %r15; push %rdx; push %rsi\n"
    "  ldmxcsr 2232(%rdi)\n"
    "  each_vector load\n"
    "  each_general load\n"
    "  mov 2224(%rdi), %rdi\n"
    "  lock incl holding_count(%rip)\n"
    "4: pause; cmpl $0, is_released(%rip); je 4b\n"
    "  xchg %rdi, (%rsp)\n"
    "  each_general store\n"
    "  popq 2224(%rdi)\n"
    "  pop %rdx\n"
    "  each_vector store\n"
    "  stmxcsr 2232(%rdi)\n"
    "  pop %r15; pop %r14; pop %r13; pop %r12; pop %rbp; pop %rbx\n"
    "  ret\n"
    ".popsection\n");

static void* keep_registers(void* number) {
  const size_t width = __builtin_cpu_supports("avx512f") ? 64 : __builtin_cpu_supports("avx") ? 32 : 16;
  struct Registers in;
  struct Registers out;
  memset(&out, 0, sizeof out);
  for (size_t at = 0; at < sizeof in; ++at) ((unsigned char*)&in)[at] = (at + 100 * (size_t)number) % 251 + 1;
  // Each rounds another way, and flushes to zero.
  in.mxcsr = 0x9f80 | (uint32_t)(size_t)number << 13;
  hold_registers(&in, &out, width);
  CHECK(memcmp(in.general, out.general, sizeof in.general) == 0 && in.mxcsr == out.mxcsr);
  for (size_t at = 0; at < (width == 64 ? 32 : 16); ++at) {
    CHECK(memcmp(in.vectors[at], out.vectors[at], width) == 0);
  }
  for (size_t at = 0; at < 8 && width == 64; ++at) CHECK((uint16_t)in.masks[at] == out.masks[at]);
  return NULL;
}

static void resume_with_threads(int count, void* (*work)(void*)) {
  pthread_t others[2];
  for (int at = 0; at < count; ++at) CHECK(pthread_create(&others[at], NULL, work, (void*)(at + 1L)) == 0);
  while (holding_count < count) nap();
  await_resume();
  is_released = 1;
  for (int at = 0; at < count; ++at) CHECK(pthread_join(others[at], NULL) == 0);
}

void registers(void) { resume_with_threads(2, keep_registers); }

enum Outcome { released, aborted, left_unguarded };

/// Spins in a restartable sequence. The kernel clears `rseq_cs` only when it finds the thread outside of it.
static enum Outcome spin_in_sequence(struct rseq* area) {
  int outcome;
  __asm__ volatile(
      ".pushsection .data\n"
      ".balign 32\n"
      "9: .long 0, 0; .quad 1f, 2f - 1f, 3f\n"
      ".popsection\n"
      "  lea 9b(%%rip), %%rcx\n"
      "  mov %%rcx, %1\n"
      "1: mov $2, %0; cmpq $0, %1; je 2f\n"
      "  mov $0, %0; pause; cmpl $0, is_released(%%rip); je 1b\n"
      "2: jmp 4f\n"
      "  .long %c2\n"
      "3: mov $1, %0\n"
      "4:\n"
      : "=&a"(outcome), "+m"(area->rseq_cs)
      : "i"(RSEQ_SIG)
      : "rcx", "cc", "memory");
  return (enum Outcome)outcome;
}

static void* keep_sequence(void* unused) {
  struct rseq* const area = (struct rseq*)((char*)__builtin_thread_pointer() + __rseq_offset);
  CHECK(__rseq_size != 0);
  int aborts = 0;
  enum Outcome outcome;
  while ((outcome = spin_in_sequence(area)) == aborted) holding_count = ++aborts;
  CHECK(outcome == released);
  CHECK(syscall(SYS_rseq, area, 32, 0, RSEQ_SIG) == -1 && errno == EBUSY);
  cpu_set_t allowed;
  CHECK(sched_getaffinity(0, sizeof allowed, &allowed) == 0);
  for (unsigned cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (!CPU_ISSET(cpu, &allowed)) continue;
    cpu_set_t one = {0};
    CPU_SET(cpu, &one);
    CHECK(sched_setaffinity(0, sizeof one, &one) == 0 && area->cpu_id == cpu);
  }
  return unused;
}

void restartable_sequences(void) { resume_with_threads(1, keep_sequence); }
