/* The ranks of one parallel program, as a store needs them. <perdure/store_mpi.h> makes a group of an MPI
 * communicator, so that the library itself depends on no MPI. Only another transport needs this header. */
#ifndef PERDURE_GROUP_H
#define PERDURE_GROUP_H

#include <stddef.h>
#include <stdint.h>

/* Each function gets `context`, and returns 0 or else has failed. They are called only from within the
 * program's own calls on the store, on its thread. No size is above 1 GiB. */
typedef struct pd_group {
  void* context;
  int rank;
  int size;
  /* Collective. Fills `all` with each rank's `size_bytes`, in the order of the ranks. */
  int (*all_gather)(void* context, const void* own, void* all, size_t size_bytes);
  /* Sends and receives at once. A rank of -1 leaves that half out. */
  int (*exchange)(void* context, int to, const void* out, size_t out_bytes, int from, void* in,
                  size_t in_bytes);
  /* Collective, but does not wait, and is in no order with the two above. Starts finding the least over all
   * ranks of each of two numbers, which it copies. One search at a time is under way. */
  int (*start_minimum)(void* context, const int64_t own[2]);
  /* If that search has ended, sets `*has_ended` to 1 and fills `least`. With `wait` it waits for that. */
  int (*finish_minimum)(void* context, int wait, int* has_ended, int64_t least[2]);
  /* The last call. `is_in_step` is 1 if all ranks make it, with no search under way. */
  void (*release)(void* context, int is_in_step);
} pd_group;

#endif
