/* Heat spreads over a square plate, whose rows are shared out among MPI ranks. Started again after a crash,
 * it goes on from its last snapshot. See docs/heat-example.md.
 *
 *   mpicc -O2 heat.c $(pkg-config --cflags --libs perdure) -o heat
 *   mpirun -n 4 ./heat plate.store --out plate.raw
 */
#include <mpi.h>
#include <perdure/perdure.h> /* After <mpi.h>, so that it declares pd_store_open_mpi. */

#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char usage[] =
    "usage: heat STORE [--size CELLS] [--steps N] [--every N] [--options LIST] [--out FILE]\n"
    "The numbers start at 1. CELLS runs from the number of ranks to 46340.\n";

/* MPI counts cells in an int. */
enum { max_size = 46340 };

struct Settings {
  const char* store;
  const char* options;
  const char* out;
  int64_t size;
  int64_t steps;
  int64_t every;
};

/* This rank's rows of the plate. */
struct Slab {
  int rank;
  int ranks;
  int size;
  int first_row;
  int rows;
  double* cells;  /* The store's memory: all that a restart needs. */
  double* padded; /* A copy for one step, with a neighbour's row above and below. */
};

static void stop(const char* what, const char* why) {
  fprintf(stderr, "heat: %s: %s\n", what, why);
  MPI_Abort(MPI_COMM_WORLD, 2); /* To the store this is a crash, so it loses no snapshot. */
  exit(2);
}

static void check(int succeeded) {
  if (!succeeded) stop("the store has failed", pd_last_error());
}

/* ---- The solver ---- */

/* Rounded up, so that no rank has more rows than rank 0. */
static int first_row_of(const struct Slab* slab, int rank) {
  return (int)(((int64_t)rank * slab->size + slab->ranks - 1) / slab->ranks);
}

static int rows_of(const struct Slab* slab, int rank) {
  return first_row_of(slab, rank + 1) - first_row_of(slab, rank);
}

/* A hot rectangle, off the centre of a plate at 0 degrees. */
static void light(struct Slab* slab) {
  const int size = slab->size;
  for (int row = 0; row < slab->rows; ++row) {
    const int global_row = slab->first_row + row;
    if (global_row < size / 8 || global_row > size / 2) continue;
    for (int column = size / 4; column <= size / 2; ++column) slab->cells[row * size + column] = 100;
  }
}

static void exchange_halos(struct Slab* slab) {
  const int size = slab->size;
  const int above = slab->rank > 0 ? slab->rank - 1 : MPI_PROC_NULL;
  const int below = slab->rank + 1 < slab->ranks ? slab->rank + 1 : MPI_PROC_NULL;
  double* first = slab->padded + size;
  double* last = slab->padded + (size_t)slab->rows * size;
  MPI_Sendrecv(first, size, MPI_DOUBLE, above, 0, last + size, size, MPI_DOUBLE, below, 0, MPI_COMM_WORLD,
               MPI_STATUS_IGNORE);
  MPI_Sendrecv(last, size, MPI_DOUBLE, below, 0, first - size, size, MPI_DOUBLE, above, 0, MPI_COMM_WORLD,
               MPI_STATUS_IGNORE);
}

/* Each cell becomes the mean of itself and its four neighbours. Around the plate it stays 0 degrees. */
static void advance(struct Slab* slab) {
  const int size = slab->size;
  memcpy(slab->padded + size, slab->cells, sizeof(double) * slab->rows * size);
  exchange_halos(slab);
  for (int row = 0; row < slab->rows; ++row) {
    const double* old = slab->padded + (size_t)(row + 1) * size;
    for (int column = 0; column < size; ++column) {
      const double left = column > 0 ? old[column - 1] : 0;
      const double right = column + 1 < size ? old[column + 1] : 0;
      slab->cells[row * size + column] =
          (old[column] + old[column - size] + old[column + size] + left + right) / 5;
    }
  }
}

/* Rank 0 writes the whole plate, as rows of raw doubles. */
static void write_plate(struct Slab* slab, const char* path) {
  if (slab->rank != 0) {
    MPI_Send(slab->cells, slab->rows * slab->size, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD);
    return;
  }
  FILE* file = fopen(path, "wb");
  if (file == NULL) stop(path, strerror(errno));
  for (int rank = 0; rank < slab->ranks; ++rank) {
    const int count = rows_of(slab, rank) * slab->size;
    if (rank != 0) MPI_Recv(slab->padded, count, MPI_DOUBLE, rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    const double* cells = rank != 0 ? slab->padded : slab->cells;
    if (fwrite(cells, sizeof *cells, count, file) != (size_t)count) stop(path, strerror(errno));
  }
  if (fclose(file) != 0) stop(path, strerror(errno));
}

/* ---- Snapshots and restarts ---- */

static void snapshot(pd_store* store, int64_t step) {
  check(pd_store_set_int(store, "step", step) == PD_OK);
  check(pd_store_snapshot(store) > 0);
}

static void simulate(struct Slab* slab, const struct Settings* settings) {
  /* All ranks come back at the same version: the newest that they all have. */
  pd_store* store = pd_store_open_mpi(settings->store, MPI_COMM_WORLD, settings->options);
  check(store != NULL);
  const pd_layout layout = {.type = PD_FLOAT64,
                            .dimensions = 2,
                            .shape = {slab->rows, slab->size},
                            .global_offset = {slab->first_row, 0},
                            .global_shape = {slab->size, slab->size}};
  slab->cells = pd_store_create_array(store, "temperature", &layout); /* As in that version, or zeros. */
  check(slab->cells != NULL);

  int64_t step = 0;
  const int64_t version = pd_store_latest(store);
  if (version == 0) {
    light(slab);
    snapshot(store, step);
  } else {
    check(pd_store_get_int(store, "step", version, &step) == PD_OK);
  }
  if (slab->rank == 0) printf("%s at step %" PRId64 "\n", version == 0 ? "started" : "resumed", step);
  fflush(stdout);
  if (step > settings->steps) stop(settings->store, "it is already past the last step. Raise --steps");

  while (step < settings->steps) {
    advance(slab);
    ++step;
    if (step % settings->every == 0 || step == settings->steps) snapshot(store, step);
  }

  if (settings->out != NULL) write_plate(slab, settings->out);
  check(pd_store_close(store) == PD_OK); /* This frees the cells. */
  if (slab->rank == 0) printf("finished at step %" PRId64 "\n", step);
}

/* ---- The command line ---- */

/* 0 if `text` is no number. */
static int64_t number(const char* text) {
  char* end = NULL;
  errno = 0;
  const int64_t value = strtoll(text, &end, 10);
  return errno == 0 && *end == '\0' ? value : 0;
}

static int read_settings(int argc, char** argv, struct Settings* settings) {
  static const struct option known[] = {
      {"size", required_argument, NULL, 'n'},  {"steps", required_argument, NULL, 's'},
      {"every", required_argument, NULL, 'e'}, {"options", required_argument, NULL, 'o'},
      {"out", required_argument, NULL, 'f'},   {NULL, 0, NULL, 0}};
  for (int letter = 0; (letter = getopt_long(argc, argv, "", known, NULL)) != -1;) {
    if (letter == '?') return 0;
    if (letter == 'n') settings->size = number(optarg);
    if (letter == 's') settings->steps = number(optarg);
    if (letter == 'e') settings->every = number(optarg);
    if (letter == 'o') settings->options = optarg;
    if (letter == 'f') settings->out = optarg;
  }
  settings->store = argv[optind];
  return optind + 1 == argc && settings->size <= max_size && settings->steps >= 1 && settings->every >= 1;
}

int main(int argc, char** argv) {
  /* The store has threads of its own, which never call MPI. */
  int thread_level = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &thread_level);
  struct Slab slab = {0};
  MPI_Comm_rank(MPI_COMM_WORLD, &slab.rank);
  MPI_Comm_size(MPI_COMM_WORLD, &slab.ranks);

  struct Settings settings = {.size = 512, .steps = 20000, .every = 500};
  opterr = slab.rank == 0;
  if (!read_settings(argc, argv, &settings) || settings.size < slab.ranks) {
    if (slab.rank == 0) fputs(usage, stderr);
    MPI_Finalize();
    return 2;
  }

  slab.size = (int)settings.size;
  slab.first_row = first_row_of(&slab, slab.rank);
  slab.rows = rows_of(&slab, slab.rank);
  slab.padded = calloc((size_t)(slab.rows + 2) * slab.size, sizeof(double));
  if (slab.padded == NULL) stop("no room for the plate", strerror(errno));
  simulate(&slab, &settings);
  free(slab.padded);
  MPI_Finalize();
  return 0;
}
