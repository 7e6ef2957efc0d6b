/* Stores of named arrays in numbered versions, from C. <perdure/perdure.h> includes this.
 *
 *   pd_store* store = pd_store_open("run.store", 0, NULL);
 *   double* field = pd_store_create(store, "field", count * sizeof *field);   // as last stored, or zeros
 *   for (int64_t step = pd_store_latest(store); step < steps; ++step) {
 *     advance(field);
 *     pd_store_snapshot(store);
 *   }
 *   pd_store_close(store);
 *
 * Each call does what its namesake in <perdure/store.hpp> does, and the caveats there hold. One that returns
 * a version returns -1 if it fails. The rest fail as <perdure/perdure.h> describes.
 */
#ifndef PERDURE_STORE_H
#define PERDURE_STORE_H

#include <perdure/export.h>
#include <perdure/group.h>

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct pd_store pd_store;

/* ---- Opening ---- */

/* `options` is NULL or a list such as "delta=on,keep=5", and "readonly" for a reader.
 * <perdure/store_options.hpp> describes each key. */
PERDURE_API pd_store* pd_store_open(const char* path, int rank, const char* options);

/* Collective. With MPI, call pd_store_open_mpi of <perdure/store_mpi.h>. */
PERDURE_API pd_store* pd_store_open_group(const char* path, const pd_group* group, const char* options);

/* A reader of the store that `perdure stream serve` offers at "HOST:PORT". */
PERDURE_API pd_store* pd_store_connect(const char* address, int rank, const char* options);

/* Takes no snapshot. It frees the handle and the created arrays even if it fails. */
PERDURE_API int pd_store_close(pd_store* store);

/* The same for a program that is failing: it waits for no other rank, and readers learn of a death. */
PERDURE_API void pd_store_abandon(pd_store* store);

/* ---- Arrays ---- */

enum pd_type {
  PD_BYTES = 1,
  PD_BOOL = 2,
  PD_INT8 = 3,
  PD_INT16 = 4,
  PD_INT32 = 5,
  PD_INT64 = 6,
  PD_UINT8 = 7,
  PD_UINT16 = 8,
  PD_UINT32 = 9,
  PD_UINT64 = 10,
  PD_FLOAT16 = 11,
  PD_FLOAT32 = 12,
  PD_FLOAT64 = 13,
  PD_COMPLEX64 = 14,
  PD_COMPLEX128 = 15
};

#define PD_MAX_DIMENSIONS 32

/* Such as {.type = PD_FLOAT64, .dimensions = 2, .shape = {64, 256}}. */
typedef struct pd_layout {
  int type; /* A pd_type. */
  int dimensions;
  uint64_t shape[PD_MAX_DIMENSIONS];
  uint64_t global_offset[PD_MAX_DIMENSIONS]; /* Where this rank's part starts. */
  uint64_t global_shape[PD_MAX_DIMENSIONS];  /* All zeros if it is not known. */
  int is_column_major;
} pd_layout;

/* Memory that holds the array's content in the latest version, or else zeros. */
PERDURE_API void* pd_store_create(pd_store* store, const char* name, size_t size_bytes);
PERDURE_API void* pd_store_create_array(pd_store* store, const char* name, const pd_layout* layout);

/* Makes memory that the program owns an array. If the latest version has it, it is read into that memory.
 * `layout` may be NULL. */
PERDURE_API int pd_store_attach(pd_store* store, const char* name, const pd_layout* layout, void* memory,
                                size_t size_bytes);

PERDURE_API int pd_store_remove(pd_store* store, const char* name);

/* ---- Writing ---- */

/* Stores all arrays, atomically, and returns the new version. It is durable on return by default. */
PERDURE_API int64_t pd_store_snapshot(pd_store* store);

/* Makes a version in which only this array has changed. */
PERDURE_API int64_t pd_store_put(pd_store* store, const char* name);

/* The same for an array that has no memory of its own. `layout` may be NULL. */
PERDURE_API int64_t pd_store_put_data(pd_store* store, const char* name, const pd_layout* layout,
                                      const void* data, size_t size_bytes);

/* Each gives the next version an attribute. */
PERDURE_API int pd_store_set_int(pd_store* store, const char* key, int64_t value);
PERDURE_API int pd_store_set_double(pd_store* store, const char* key, double value);
PERDURE_API int pd_store_set_text(pd_store* store, const char* key, const char* value);

/* A hint that the array will not change before the next snapshot. */
PERDURE_API int pd_store_finished_with(pd_store* store, const char* name);

/* Returns when every snapshot so far is durable. */
PERDURE_API int pd_store_sync(pd_store* store);

/* ---- Reading ---- */

/* The newest durable version, or 0 if there is none. */
PERDURE_API int64_t pd_store_latest(pd_store* store);

/* Copies a whole array, whose size `size_bytes` must be. PD_COLLECTED if the version is no longer kept. */
PERDURE_API int pd_store_get(pd_store* store, const char* name, int64_t version, void* out,
                             size_t size_bytes);

/* Copies a part of one. */
PERDURE_API int pd_store_read(pd_store* store, const char* name, int64_t version, uint64_t offset_bytes,
                              void* out, size_t size_bytes);

/* The array, without a copy where possible. It lasts until pd_store_unview or pd_store_close. `size_bytes`
 * may be NULL. */
PERDURE_API const void* pd_store_view(pd_store* store, const char* name, int64_t version, size_t* size_bytes);
PERDURE_API int pd_store_unview(pd_store* store, const void* view);

/* Either result may be NULL. */
PERDURE_API int pd_store_layout(pd_store* store, const char* name, int64_t version, pd_layout* layout,
                                size_t* size_bytes);

/* Visits a version's arrays by name, until `visit` returns non-zero. */
PERDURE_API int pd_store_list(pd_store* store, int64_t version,
                              int (*visit)(void* context, const char* name, const pd_layout* layout),
                              void* context);

/* A version's attribute. PD_SCHEMA_MISMATCH if it has another type, though an integer is also a double.
 * A text ends with a zero, and must fit in `size_bytes`. */
PERDURE_API int pd_store_get_int(pd_store* store, const char* key, int64_t version, int64_t* value);
PERDURE_API int pd_store_get_double(pd_store* store, const char* key, int64_t version, double* value);
PERDURE_API int pd_store_get_text(pd_store* store, const char* key, int64_t version, char* value,
                                  size_t size_bytes);

/* ---- Following ---- */

enum pd_event {
  PD_EVENT_VERSION = 1,  /* The version is there to read. */
  PD_EVENT_FINISHED = 2, /* The writer has closed the store. */
  PD_EVENT_DIED = 3,     /* The writer has ended without that. */
  PD_EVENT_TIMEOUT = 4,
  PD_EVENT_REWOUND = 5 /* A restart went back to the version, and will use the later numbers again. */
};

/* Sleeps until there is a version above `*version`, and sets that to the first which is kept. Returns a
 * pd_event, or -1. A negative `timeout_ms` sets no limit.
 *
 *   for (int64_t version = 0; pd_store_wait(store, &version, -1) == PD_EVENT_VERSION;) analyse(version);
 */
PERDURE_API int pd_store_wait(pd_store* store, int64_t* version, int timeout_ms);

/* Lets collection take the versions that pd_store_latest and pd_store_wait hold for this reader. */
PERDURE_API int pd_store_release(pd_store* store);

enum pd_writer_state { PD_WRITER_RUNNING = 1, PD_WRITER_FINISHED = 2, PD_WRITER_DIED = 3 };

/* <perdure/store_status.hpp> describes each field. */
typedef struct pd_store_state {
  int rank;
  int ranks;
  int writer; /* A pd_writer_state. */
  int buddy;
  int buddy_is_remote;
  int64_t oldest;
  int64_t durable;
  int64_t cut_off;
  int64_t taken;
  int64_t mirrored;
  int64_t archived;
  uint64_t written_bytes;
  uint64_t staged_bytes;
  uint64_t precopied_bytes;
  uint64_t recopied_bytes;
} pd_store_state;

PERDURE_API int pd_store_status(pd_store* store, pd_store_state* state);

#ifdef __cplusplus
}
#endif

#endif
