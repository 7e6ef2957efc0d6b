// Seeded changes of an address space, and a model of what each page must then be.

#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "scenarios.h"

enum { arena_pages = 1536, break_pages = 64, file_page_count = 64, page_words = 512, marks = 4 };

struct Page {
  /// Neighbours that have the same one lie in one mapping. 0 if it is not mapped.
  uint64_t mapping;
  int protection;
  /// Its first word in the file. 0 if it is anonymous.
  uint64_t original;
  /// All of its other words are 0.
  uint64_t words[marks];
};

static const size_t mark_places[marks] = {0, 1, 300, page_words - 1};
static const int some_protections[] = {PROT_READ | PROT_WRITE, PROT_READ | PROT_WRITE, PROT_READ | PROT_WRITE,
                                       PROT_READ, PROT_NONE};
/// Far from all that the kernel places, so that holes stay holes.
static char* const arena = (char*)0x200000100000;
static struct Page model[arena_pages];
static struct Page break_model[break_pages];
static char* break_start;
static size_t break_count;
static int backing;
static uint64_t dice;

static uint64_t roll(void) {
  dice = dice * 6364136223846793005U + 1442695040888963407U;
  return dice >> 24 | (uint64_t)1 << 50;
}

static size_t below(size_t limit) { return roll() % limit; }
static int any_protection(void) { return some_protections[below(sizeof some_protections / sizeof(int))]; }

static void scribble(struct Page* known, char* address) {
  if ((known->protection & PROT_WRITE) == 0) return;
  const size_t mark = below(marks);
  known->words[mark] = below(4) == 0 ? 0 : roll();
  ((uint64_t*)address)[mark_places[mark]] = known->words[mark];
}

static void map_pages(size_t first, size_t count) {
  const bool is_file = count <= file_page_count && below(4) == 0;
  const size_t offset = is_file ? below(file_page_count - count + 1) : 0;
  const struct Page fresh = {.mapping = roll(), .protection = any_protection()};
  CHECK(mmap(arena + first * page, count * page, fresh.protection,
             MAP_PRIVATE | MAP_FIXED | (is_file ? 0 : MAP_ANONYMOUS), is_file ? backing : -1,
             (off_t)(offset * page)) != MAP_FAILED);
  for (size_t at = 0; at < count; ++at) {
    model[first + at] = fresh;
    model[first + at].words[0] = model[first + at].original = is_file ? offset + at + 1 : 0;
  }
}

/// An anonymous one may grow on the way.
static void move_pages(size_t first, size_t count) {
  const size_t new_count = count + (model[first].original == 0 ? below(2) * below(20) : 0);
  const size_t to = below(arena_pages - new_count + 1);
  if (to < first + count && first < to + new_count) return;
  CHECK(mremap(arena + first * page, count * page, new_count * page, MREMAP_MAYMOVE | MREMAP_FIXED,
               arena + to * page) != MAP_FAILED);
  const struct Page added = {.mapping = roll(), .protection = model[first].protection};
  for (size_t at = 0; at < new_count; ++at) {
    model[to + at] = at < count ? model[first + at] : added;
    model[to + at].mapping = added.mapping;
  }
  memset(&model[first], 0, count * sizeof model[0]);
}

static void protect_pages(size_t first, size_t count) {
  const struct Page changed = {.mapping = roll(), .protection = any_protection()};
  CHECK(mprotect(arena + first * page, count * page, changed.protection) == 0);
  for (struct Page* known = &model[first]; known != &model[first + count]; ++known) {
    known->mapping = changed.mapping;
    known->protection = changed.protection;
  }
}

static void discard_pages(size_t first, size_t count) {
  CHECK(madvise(arena + first * page, count * page, MADV_DONTNEED) == 0);
  for (struct Page* known = &model[first]; known != &model[first + count]; ++known) {
    memset(known->words, 0, sizeof known->words);
    known->words[0] = known->original;
  }
}

static void move_break(void) {
  const size_t count = below(break_pages + 1);
  CHECK(brk(break_start + count * page) == 0);
  for (size_t at = break_count; at < count; ++at) break_model[at] = (struct Page){.protection = PROT_WRITE};
  break_count = count;
  for (size_t at = below(8); at < count; at += 1 + below(8))
    scribble(&break_model[at], break_start + at * page);
}

static void change_something(void) {
  const size_t first = below(arena_pages);
  size_t count = 1 + below(below(6) == 0 ? 700 : 40);
  if (count > arena_pages - first) count = arena_pages - first;
  size_t joined = 0;
  while (joined < count && model[first].mapping != 0 && model[first + joined].mapping == model[first].mapping)
    ++joined;
  const size_t kind = below(12);
  if (kind < 2) map_pages(first, count);
  if (kind == 2) {
    CHECK(munmap(arena + first * page, count * page) == 0);
    memset(&model[first], 0, count * sizeof model[0]);
  }
  if (kind == 3) move_break();
  if ((kind == 4 || kind == 5) && joined != 0) move_pages(first, joined);
  if (kind == 6 && joined != 0) protect_pages(first, joined);
  if (kind == 7 && joined != 0) discard_pages(first, joined);
  if (kind > 7 || kind == 0) {
    for (size_t at = first; at < first + count; at += 1 + below(3)) scribble(&model[at], arena + at * page);
  }
}

static void check_content(const struct Page* known, const char* address) {
  static uint64_t expected[page_words];
  for (size_t mark = 0; mark < marks; ++mark) expected[mark_places[mark]] = known->words[mark];
  if (memcmp(address, expected, page) == 0) return;
  say(STDERR_FILENO, "page %p, of protection %d and original %d, differs\n", (const void*)address,
      known->protection, (int)known->original);
  _exit(1);
}

static void check_layout(void) {
  static char maps[1 << 18];
  int found[arena_pages];
  const int file = open("/proc/self/maps", O_RDONLY);
  size_t size = 0;
  for (ssize_t count; (count = read(file, maps + size, sizeof maps - 1 - size)) > 0;) size += (size_t)count;
  maps[size] = 0;
  close(file);
  memset(found, -1, sizeof found);
  for (char* line = maps; *line != 0; line = strchr(line, '\n') + 1) {
    const size_t first = (strtoull(line, &line, 16) - (uintptr_t)arena) / page;
    const size_t end = (strtoull(line + 1, &line, 16) - (uintptr_t)arena) / page;
    for (size_t at = first; at < end && at < arena_pages; ++at) {
      found[at] = (line[1] == 'r' ? PROT_READ : 0) | (line[2] == 'w' ? PROT_WRITE : 0);
    }
  }
  for (size_t at = 0; at < arena_pages; ++at) {
    CHECK(found[at] == (model[at].mapping == 0 ? -1 : model[at].protection));
  }
}

static void check_all(bool reveals_hidden) {
  check_layout();
  for (size_t at = 0; at < arena_pages; ++at) {
    if (model[at].mapping == 0 || (model[at].protection == PROT_NONE && !reveals_hidden)) continue;
    if (model[at].protection == PROT_NONE) CHECK(mprotect(arena + at * page, page, PROT_READ) == 0);
    check_content(&model[at], arena + at * page);
  }
  for (size_t at = 0; at < break_count; ++at) check_content(&break_model[at], break_start + at * page);
}

/// The test has made the file, whose page N starts with the word N + 1.
static void begin(void) {
  dice = strtoull(arguments[0], NULL, 10);
  backing = open("backing", O_RDONLY);
  CHECK(backing >= 0);
  break_start = (char*)(((uintptr_t)sbrk(0) + page - 1) / page * page);
  for (int change = 0; change < 60; ++change) change_something();
}

void random_memory(void) {
  begin();
  for (int round = 1; round <= 18; ++round) {
    for (size_t left = 1 + below(40); left != 0; --left) change_something();
    if (round % 3 != 0) {
      await_checkpoint();
      continue;
    }
    await_resume();
    check_all(round == 18);
  }
}

/// As long as there is a file `report`, it waits for that to grow twice.
static void await_report(void) {
  struct stat status;
  off_t size = -1;
  for (int sizes = 0; sizes < 3 && stat("report", &status) == 0; nap()) {
    sizes += status.st_size != size;
    size = status.st_size;
  }
}

/// Needs no test to open gates. It says when each step has been saved.
void paced_memory(void) {
  say(STDERR_FILENO, "started\n");
  begin();
  for (int step = 1; step <= 4; ++step) {
    for (int change = 0; change < 10; ++change) change_something();
    say(STDERR_FILENO, "made %d\n", step);
    await_report();
    say(STDERR_FILENO, "saved %d\n", step);
  }
  check_all(true);
}
