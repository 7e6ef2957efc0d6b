/* What the ranks do in the tests of the collective store. Each writes what it sees to the file report.RANK.
 *
 *   scenarios advance STORE OPTIONS close|die VERSION...   one version for each rank to reach
 *   scenarios on-two-hosts ...                             the same, with ranks 0 and 1 on one host
 *   scenarios receive STORE OPTIONS
 *   scenarios misuse STORE OPTIONS
 */
#include <mpi.h>
#include <perdure/perdure.h>

#include <inttypes.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { array_words = 1 << 17, array_bytes = array_words * sizeof(int64_t) };

static int rank;
static int ranks;
static FILE* report;

static void require(int holds, const char* what) {
  if (holds) return;
  fprintf(stderr, "rank %d: %s failed. The last error: %s\n", rank, what, pd_last_error());
  exit(1);
}

static void start(void) {
  int thread_level = 0;
  MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &thread_level);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  char name[32];
  snprintf(name, sizeof name, "report.%d", rank);
  report = fopen(name, "w");
  require(report != NULL, "fopen");
  setvbuf(report, NULL, _IOLBF, 0);
}

static void report_error(const char* call) {
  fprintf(report, "%s: error %d: %s\n", call, pd_last_code(), pd_last_error());
  pd_clear_error();
}

static void fill(int64_t* words, int count, int of_rank, int64_t version) {
  for (int at = 0; at < count; ++at) words[at] = version == 0 ? 0 : ((version * 16 + of_rank) << 32) + at;
}

/* Each host has a working directory of its own, so a relative mirror_dir is one that the other cannot see. */
static void move_to_host(void) {
  const char* host = rank < 2 ? "east" : "west";
  require(unshare(CLONE_NEWUTS) == 0, "unshare");
  require(sethostname(host, strlen(host)) == 0 && chdir(host) == 0, "moving to a host");
}

static void advance(const char* path, const char* options, int dies, int64_t last) {
  static int64_t expected[array_words];
  pd_store* store = pd_store_open_mpi(path, MPI_COMM_WORLD, options);
  if (store == NULL) {
    report_error("open");
    return;
  }
  int64_t* array = pd_store_create(store, "a", array_bytes);
  require(array != NULL, "create");
  int64_t version = pd_store_latest(store);
  fill(expected, array_words, rank, version);
  require(memcmp(array, expected, array_bytes) == 0, "the comparison with the version");
  fprintf(report, "opened at %" PRId64 "\n", version);
  while (version < last) {
    fill(array, array_words, rank, ++version);
    require(pd_store_snapshot(store) == version, "snapshot");
  }

  MPI_Barrier(MPI_COMM_WORLD);
  pd_store_state state;
  require(pd_store_status(store, &state) == PD_OK, "status");
  fprintf(report, "durable %" PRId64 ", mirrored %" PRId64 "\n", state.durable, state.mirrored);
  if (state.buddy >= 0)
    fprintf(report, "%s buddy %d\n", state.buddy_is_remote ? "remote" : "local", state.buddy);
  MPI_Barrier(MPI_COMM_WORLD);
  if (dies) raise(SIGKILL);
  require(pd_store_close(store) == PD_OK, "close");
}

/* Only MPI writes to the array. Each version is compared with a twin that plain stores keep. */
static void receive(const char* path, const char* options) {
  static int64_t sent[array_words];
  static int64_t twin[array_words];
  static int64_t stored[array_words];
  /* A word, a message that is sent at once, and one that the kernel copies between the processes. */
  static const int counts[] = {1, 300, array_words / 2};
  const int next = (rank + 1) % ranks;
  const int previous = (rank + ranks - 1) % ranks;

  pd_store* store = pd_store_open_mpi(path, MPI_COMM_WORLD, options);
  int64_t* array = pd_store_create(store, "a", array_bytes);
  require(array != NULL, "create");
  MPI_Win window;
  MPI_Win_create(array, array_bytes, sizeof *array, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
  for (int round = 0; round < 6; ++round) {
    const int count = counts[round % 3];
    const int offset = 1000 + 7001 * round;
    fill(sent, count, rank, round + 1);
    if (round < 3) {
      /* It is open to any message while the store sends its own, during a snapshot. */
      MPI_Request request;
      MPI_Irecv(array + offset, count, MPI_INT64_T, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &request);
      require(pd_store_snapshot(store) > 0, "snapshot");
      MPI_Barrier(MPI_COMM_WORLD);
      MPI_Send(sent, count, MPI_INT64_T, next, 0, MPI_COMM_WORLD);
      MPI_Wait(&request, MPI_STATUS_IGNORE);
    } else {
      MPI_Win_fence(0, window);
      MPI_Put(sent, count, MPI_INT64_T, next, offset, count, MPI_INT64_T, window);
      MPI_Win_fence(0, window);
    }
    fill(twin + offset, count, previous, round + 1);
    const int64_t version = pd_store_snapshot(store);
    require(pd_store_get(store, "a", version, stored, array_bytes) == PD_OK, "get");
    fprintf(report, "%s\n", memcmp(stored, twin, array_bytes) == 0 ? "stored" : "lost");
  }
  MPI_Win_free(&window);
  require(pd_store_close(store) == PD_OK, "close");
}

static void open_wrongly(const char* what, const char* path, MPI_Comm communicator, const char* options) {
  require(pd_store_open_mpi(path, communicator, options) == NULL, what);
  report_error(what);
}

static void misuse(const char* path, const char* options) {
  require(pd_store_open_mpi(path, MPI_COMM_WORLD, options) == NULL, "refusing an open before MPI_Init");
  start();
  report_error("before MPI_Init");
  open_wrongly("null communicator", path, MPI_COMM_NULL, options);
  MPI_Comm half;
  MPI_Comm between_halves;
  MPI_Comm_split(MPI_COMM_WORLD, rank % 2, rank, &half);
  MPI_Intercomm_create(half, 0, MPI_COMM_WORLD, 1 - rank % 2, 0, &between_halves);
  open_wrongly("intercommunicator", path, between_halves, options);
  open_wrongly("one bad option", path, MPI_COMM_WORLD, rank == 2 ? "colour=blue" : options);
  open_wrongly("one null path", rank == 1 ? NULL : path, MPI_COMM_WORLD, options);

  pd_store* store = pd_store_open_mpi(path, MPI_COMM_WORLD, options);
  int64_t* array = pd_store_create(store, "a", array_bytes);
  require(array != NULL, "create");
  fill(array, array_words, rank, 1);
  require(pd_store_snapshot(store) == 1, "snapshot");
  MPI_Finalize();
  require(pd_store_close(store) != PD_OK, "refusing a close after MPI_Finalize");
  report_error("close after MPI_Finalize");
  open_wrongly("after MPI_Finalize", path, MPI_COMM_WORLD, options);
}

int main(int argc, char** argv) {
  require(argc >= 4, "reading the arguments");
  if (strcmp(argv[1], "misuse") == 0) {
    misuse(argv[2], argv[3]);
    return 0;
  }
  start();
  if (strcmp(argv[1], "receive") == 0) {
    receive(argv[2], argv[3]);
  } else {
    require(argc == 5 + ranks, "reading the arguments");
    if (strcmp(argv[1], "on-two-hosts") == 0) move_to_host();
    advance(argv[2], argv[3], strcmp(argv[4], "die") == 0, strtoll(argv[5 + rank], NULL, 10));
  }
  MPI_Finalize();
  return 0;
}
