#pragma once

// How a program and its test keep in step. The program says "gate N ..." on standard error, and waits until
// the test has made the file gate-N in the directory where it started. Nothing here uses malloc.

#include <stdbool.h>
#include <stddef.h>

#define CHECK(condition) ((condition) ? (void)0 : fail_check(#condition, __FILE__, __LINE__))

static const size_t page = 4096;

_Noreturn void fail_check(const char* condition, const char* file, int line);
__attribute__((format(printf, 2, 3))) void say(int descriptor, const char* format, ...);
void nap(void);

/// The test opens the gate after a checkpoint.
void await_checkpoint(void);
/// The test opens the gate after a checkpoint, a kill and a resume.
void await_resume(void);
/// The same, with `work` done again and again meanwhile.
void work_until_resume(void (*work)(void));
