#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "scenarios.h"

static bool yields(int descriptor, const char* text) {
  char found[64] = "";
  return read(descriptor, found, strlen(text)) >= 0 && strcmp(found, text) == 0;
}

static bool has_flags(int descriptor, int flags) {
  return (fcntl(descriptor, F_GETFL) & (O_ACCMODE | O_APPEND | O_NONBLOCK)) == flags;
}

void surroundings(void) {
  char before[PATH_MAX];
  char after[PATH_MAX];
  struct rlimit limit = {77, 99};
  CHECK(mkdir("a folder", 0700) == 0 && chdir("a folder") == 0 && getcwd(before, sizeof before) != NULL);
  CHECK(setrlimit(RLIMIT_NOFILE, &limit) == 0 && setenv("COLOUR", "green", 1) == 0);
  umask(0135);
  await_resume();
  CHECK(getcwd(after, sizeof after) != NULL && strcmp(before, after) == 0);
  CHECK(umask(0) == 0135);
  CHECK(getrlimit(RLIMIT_NOFILE, &limit) == 0 && limit.rlim_cur == 77 && limit.rlim_max == 99);
  const char* const colour = getenv("COLOUR");
  CHECK(colour != NULL && strcmp(colour, "green") == 0);
}

void open_files(void) {
  const int maker = open("letters", O_WRONLY | O_CREAT, 0600);
  say(maker, "abcdefghij");
  close(maker);
  const int input = open("letters", O_RDONLY | O_NONBLOCK);
  const int again = open("letters", O_RDONLY | O_CLOEXEC);
  const int copy = fcntl(input, F_DUPFD_CLOEXEC, 200);
  const int both = open("both", O_RDWR | O_CREAT | O_EXCL | O_TRUNC, 0600);
  const int appended = open("appended", O_WRONLY | O_CREAT | O_APPEND, 0600);
  const int folder = open(".", O_RDONLY | O_DIRECTORY);
  const int zeros = open("/dev/zero", O_RDONLY);
  CHECK(yields(input, "abc") && yields(again, "a"));
  say(both, "0123456789");
  say(appended, "one");
  CHECK(lseek(both, 4, SEEK_SET) == 4 && close(STDIN_FILENO) == 0);
  await_resume();
  for (int number = 0; number < 256; ++number) {
    const bool is_ours = number == STDOUT_FILENO || number == STDERR_FILENO || number == input ||
                         number == both || number == appended || number == folder || number == zeros;
    const int flags = number == again || number == copy ? FD_CLOEXEC : is_ours ? 0 : -1;
    CHECK(fcntl(number, F_GETFD) == flags);
  }
  CHECK(has_flags(input, O_RDONLY | O_NONBLOCK) && has_flags(again, O_RDONLY));
  CHECK(has_flags(both, O_RDWR) && has_flags(appended, O_WRONLY | O_APPEND));
  CHECK(yields(input, "de") && yields(copy, "fg") && yields(input, "h") && yields(again, "bc"));
  CHECK(yields(both, "456"));
  say(appended, " two");
  CHECK(yields(openat(folder, "appended", O_RDONLY), "one two"));
  char byte = 1;
  CHECK(read(zeros, &byte, 1) == 1 && byte == 0);
}

void pipes(void) {
  static char sent[100000];
  static char received[sizeof sent];
  int large[2];
  int empty[2];
  int ended[2];
  CHECK(pipe(large) == 0 && pipe2(empty, O_NONBLOCK | O_CLOEXEC) == 0 && pipe(ended) == 0);
  for (size_t at = 0; at < sizeof sent; ++at) sent[at] = (char)(at % 251);
  CHECK(fcntl(large[1], F_SETPIPE_SZ, 131072) == 131072 && write(large[1], sent, sizeof sent) == sizeof sent);
  CHECK(read(large[0], received, 10) == 10);
  say(ended[1], "last words");
  close(ended[1]);
  await_resume();
  CHECK(fcntl(large[0], F_GETPIPE_SZ) == 131072 && has_flags(large[0], O_RDONLY));
  CHECK(read(large[0], received + 10, sizeof sent - 10) == sizeof sent - 10);
  CHECK(memcmp(sent, received, sizeof sent) == 0);
  CHECK(read(empty[0], received, 1) == -1 && errno == EAGAIN && fcntl(empty[1], F_GETFD) == FD_CLOEXEC);
  say(empty[1], "joined");
  CHECK(yields(empty[0], "joined"));
  CHECK(yields(ended[0], "last words") && read(ended[0], received, 1) == 0);
}

/// Writes the numbers to 300 to standard output, and appends them to a file, with a gate at 100 and at 200.
void lines(void) {
  const int file = open(arguments[0], O_WRONLY | O_CREAT | O_APPEND, 0600);
  for (int number = 1; number <= 300; ++number) {
    say(STDOUT_FILENO, "%d\n", number);
    say(file, "%d\n", number);
    if (number == 100 || number == 200) await_resume();
  }
}
