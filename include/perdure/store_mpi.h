/* Opens a store on every rank of an MPI communicator, from C or C++. All of it is compiled into the program,
 * so one Perdure library serves any MPI of version 3 or later.
 *
 * Close the store on every rank, before MPI_Finalize. The store calls MPI only from within the program's own
 * calls on it, so MPI_THREAD_FUNNELED is enough. */
#ifndef PERDURE_STORE_MPI_H
#define PERDURE_STORE_MPI_H

#include <mpi.h>
#include <perdure/perdure.h>

#include <stdlib.h>

/* NOLINTBEGIN(modernize-use-nullptr): this is C too */

typedef struct pd_mpi_context {
  MPI_Comm in_order; /* The store's own copies, so that its messages never meet the program's. */
  MPI_Comm searches;
  MPI_Request search;
  int64_t least[2];
} pd_mpi_context;

static inline int pd_mpi_is_usable(const void* context) {
  int has_ended = 1;
  return context != NULL && MPI_Finalized(&has_ended) == MPI_SUCCESS && !has_ended;
}

static inline int pd_mpi_all_gather(void* context, const void* own, void* all, size_t size_bytes) {
  return !pd_mpi_is_usable(context) ||
         MPI_Allgather(own, (int)size_bytes, MPI_BYTE, all, (int)size_bytes, MPI_BYTE,
                       ((pd_mpi_context*)context)->in_order) != MPI_SUCCESS;
}

static inline int pd_mpi_exchange(void* context, int to, const void* out, size_t out_bytes, int from,
                                  void* in, size_t in_bytes) {
  return !pd_mpi_is_usable(context) ||
         MPI_Sendrecv(out, (int)out_bytes, MPI_BYTE, to < 0 ? MPI_PROC_NULL : to, 0, in, (int)in_bytes,
                      MPI_BYTE, from < 0 ? MPI_PROC_NULL : from, 0, ((pd_mpi_context*)context)->in_order,
                      MPI_STATUS_IGNORE) != MPI_SUCCESS;
}

static inline int pd_mpi_start_minimum(void* context, const int64_t own[2]) {
  pd_mpi_context* mpi = (pd_mpi_context*)context;
  if (!pd_mpi_is_usable(context)) return 1;
  mpi->least[0] = own[0];
  mpi->least[1] = own[1];
  return MPI_Iallreduce(MPI_IN_PLACE, mpi->least, 2, MPI_INT64_T, MPI_MIN, mpi->searches, &mpi->search) !=
         MPI_SUCCESS;
}

static inline int pd_mpi_finish_minimum(void* context, int wait, int* has_ended, int64_t least[2]) {
  pd_mpi_context* mpi = (pd_mpi_context*)context;
  int round = 0;
  if (!pd_mpi_is_usable(context)) return 1;
  *has_ended = wait;
  if (wait && MPI_Wait(&mpi->search, MPI_STATUS_IGNORE) != MPI_SUCCESS) return 1;
  /* Each test may move the search on by only one step. */
  for (; round < 32 && !*has_ended; ++round) {
    if (MPI_Test(&mpi->search, has_ended, MPI_STATUS_IGNORE) != MPI_SUCCESS) return 1;
  }
  if (*has_ended) {
    least[0] = mpi->least[0];
    least[1] = mpi->least[1];
  }
  return 0;
}

static inline void pd_mpi_release(void* context, int is_in_step) {
  pd_mpi_context* mpi = (pd_mpi_context*)context;
  if (pd_mpi_is_usable(context)) {
    /* A search cannot be cancelled, and may yet write its result. */
    if (mpi->search != MPI_REQUEST_NULL) return;
    if (is_in_step) {
      MPI_Comm_free(&mpi->in_order);
      MPI_Comm_free(&mpi->searches);
    }
  }
  free(context);
}

/* Collective. If MPI is not running, or `communicator` is null or an intercommunicator, the group is one that
 * the open refuses. */
static inline pd_group pd_mpi_group(MPI_Comm communicator) {
  pd_group group = {
      NULL,          0, 0, pd_mpi_all_gather, pd_mpi_exchange, pd_mpi_start_minimum, pd_mpi_finish_minimum,
      pd_mpi_release};
  pd_mpi_context* mpi = (pd_mpi_context*)calloc(1, sizeof *mpi);
  int has_started = 0;
  int is_inter = 0;
  if (MPI_Initialized(&has_started) != MPI_SUCCESS || !has_started || !pd_mpi_is_usable(mpi) ||
      communicator == MPI_COMM_NULL || MPI_Comm_test_inter(communicator, &is_inter) != MPI_SUCCESS ||
      is_inter || MPI_Comm_dup(communicator, &mpi->in_order) != MPI_SUCCESS ||
      MPI_Comm_dup(communicator, &mpi->searches) != MPI_SUCCESS) {
    free(mpi);
    return group;
  }
  mpi->search = MPI_REQUEST_NULL;
  group.context = mpi;
  MPI_Comm_rank(communicator, &group.rank);
  MPI_Comm_size(communicator, &group.size);
  return group;
}

/* Collective: every rank opens its part, at the newest version that all have. If one fails, all do.
 * pd_store_close is collective too, and so are snapshots with the option `stage`.
 * In C++: perdure::Store::open(path, pd_mpi_group(communicator), options). */
static inline pd_store* pd_store_open_mpi(const char* path, MPI_Comm communicator, const char* options) {
  const pd_group group = pd_mpi_group(communicator);
  return pd_store_open_group(path, &group, options);
}

/* NOLINTEND(modernize-use-nullptr) */

#endif
