/* Counts its own runs, and keeps a note from each in a list and in a map.
 *
 *   cc counter.c $(pkg-config --cflags --libs perdure) -o counter
 *   ./counter counter.heap hello
 */
#include <perdure/perdure.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct Note {
  struct Note* older; /* Plain pointers work: the heap always maps at the same address. */
  char text[];
};

struct State {
  unsigned long runs;
  struct Note* newest;
};

static void check(int succeeded) {
  if (succeeded) return;
  fprintf(stderr, "counter: %s\n", pd_last_error());
  exit(2); /* Inside a section this is like a crash: none of the section is kept. */
}

int main(int argc, char** argv) {
  if (argc != 3) {
    fprintf(stderr, "usage: counter HEAP NOTE\n");
    return 2;
  }
  const char* text = argv[2];
  const size_t text_bytes = strlen(text) + 1;

  pd_heap* heap = pd_open(argv[1], NULL);
  check(heap != NULL);
  struct State* state = pd_root(heap, "state", sizeof *state); /* Zeroed on the first run. */
  check(state != NULL);
  pd_map* last_run = pd_map_open(heap, "default");
  check(last_run != NULL);

  /* After a crash, the count, the list and the map have all changed, or none has. */
  check(pd_write_begin(heap) == PD_OK);
  struct Note* note = pd_alloc(heap, sizeof *note + text_bytes);
  check(note != NULL);
  memcpy(note->text, text, text_bytes);
  note->older = state->newest;
  state->newest = note;
  state->runs++;
  char run[32];
  snprintf(run, sizeof run, "run %lu", state->runs);
  check(pd_map_put(last_run, text, strlen(text), run, strlen(run)) == PD_OK);
  check(pd_write_end(heap) == PD_OK);

  check(pd_sync(heap) == PD_OK); /* Durable now, rather than within 64 ms. */
  printf("%s:", run);
  for (note = state->newest; note != NULL; note = note->older) printf(" %s", note->text);
  printf("\n");

  check(pd_close(heap) == PD_OK);
  return 0;
}
