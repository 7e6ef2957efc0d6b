/* Perdure's C API: memory that outlives crashes. This header is its manual. It needs C99.
 *
 *   pd_heap* heap = pd_open("app.heap", NULL);
 *   struct State* state = pd_root(heap, "state", sizeof *state);
 *   pd_write_begin(heap);
 *   state->visits++;
 *   pd_write_end(heap);
 *   pd_close(heap);
 *
 * Caveats first:
 * - A change is acknowledged only when pd_sync, pd_tx_commit or pd_close succeeds. Until then a crash may
 * take it back, with the rest of its epoch (64 ms by default).
 * - What a heap holds must point only into that heap: not to malloc's memory, a literal or a function.
 * - The heap must fit in memory, and one process at a time writes to it.
 * - In a forked child, calls fail with PD_FORKED and pointers into the heap fault.
 *
 * Failure: a call that returns a pointer returns NULL, and one that returns int returns a code other than
 * PD_OK. pd_last_error() then tells the cause. No argument may be NULL unless its comment says so; a NULL
 * fails with PD_INVALID_ARGUMENT.
 *
 * Threads: any thread may make any call, except that pd_close must come after all other use of its heap.
 * Callbacks run on the calling thread, and must return rather than longjmp.
 */
#ifndef PERDURE_PERDURE_H
#define PERDURE_PERDURE_H

#include <perdure/export.h>
#include <perdure/store.h>

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Errors ---- */

/* The numbers never change, and are those of perdure::ErrorCode. */
enum pd_code {
  PD_OK = 0,
  PD_INVALID_ARGUMENT = 1, /* A bad option, name, size or pointer. */
  PD_NOT_FOUND = 2,        /* No such heap, root or key. */
  PD_ALREADY_EXISTS = 3,   /* The name or destination is taken. */
  PD_NOT_A_HEAP = 4,       /* The path holds something else. */
  PD_UNSUPPORTED = 5,      /* A newer format, or a facility that this machine lacks. */
  PD_DAMAGED = 6,          /* A file is missing, cut short or fails its checksum. */
  PD_IO = 7,               /* The operating system reported a failure. */
  PD_DISK_FULL = 8,        /* No space or quota is left on the disk. */
  PD_LOCKED = 9,           /* Another writer has the heap open, or a mutex is held. */
  PD_READONLY = 10,        /* A change to a heap opened `readonly`. */
  PD_ADDRESS_IN_USE = 11,  /* The heap holds plain pointers, and its address is taken. */
  PD_SCHEMA_MISMATCH = 12, /* A root was stored with another size, type or version. */
  PD_MISUSE = 13,          /* A call in the wrong state, such as pd_sync inside a section. */
  PD_FORKED = 14,          /* A call in a child process on a heap that its parent opened. */
  PD_UNSAFE_WRITE = 15,    /* An undeclared write, a foreign pointer, or an input without pd_preserve. */
  PD_OUT_OF_MEMORY = 16,   /* The heap has reached `max_size`, or memory has run out. It stays usable. */
  PD_CONFLICT = 17,        /* A concurrent transaction met another: abort it, and run it again. */
  PD_UNFINISHED = 18,      /* A crash interrupted a PD_TXFUNC, and this program cannot finish it. */
  PD_COLLECTED = 19,       /* A store no longer keeps that version. */
  PD_UNAVAILABLE = 20,     /* A cluster gave no answer in time. An update may still take effect. */
  PD_DENIED = 21           /* A wrong secret, another cluster or service, or a member that was removed. */
};

/* The message of this thread's last failure, or "" if it has had none. Like errno, success leaves it alone.
 * The text lasts until the thread's next failure or pd_clear_error. */
PERDURE_API const char* pd_last_error(void);

/* The code of this thread's last failure, or PD_OK. */
PERDURE_API int pd_last_code(void);

PERDURE_API void pd_clear_error(void);

/* ---- Heaps ---- */

typedef struct pd_heap pd_heap;

/* Creates the heap in the directory `path`, or recovers the one that is there. `options` is NULL or a list
 * such as "epoch=10ms,max_size=4GiB"; <perdure/options.hpp> describes each key. */
PERDURE_API pd_heap* pd_open(const char* path, const char* options);

/* Returns when all that happened before the call is durable. Concurrent callers share one flush. It waits
 * for open sections to end, so do not hold a lock that one of them needs. PD_MISUSE inside a section. */
PERDURE_API int pd_sync(pd_heap* heap);

/* Makes everything durable, unmaps the heap and frees the handle. It does the last two even if it fails,
 * with one exception: inside a section it returns PD_MISUSE, and the heap stays open. */
PERDURE_API int pd_close(pd_heap* heap);

/* ---- Sections ----
 *
 * After a crash the heap holds all of a section's writes or none of them. Writes outside any section have no
 * such promise. A section is not a lock, so threads still need their own, and it cannot be rolled back. No
 * checkpoint is taken while one is open, so keep it short. Sections nest. A thread that exits inside a
 * section ends it, with its writes in place. */

/* Opens a section on this thread. Fails once a write to the disk has failed. */
PERDURE_API int pd_write_begin(pd_heap* heap);

/* Ends this thread's innermost section. PD_MISUSE if it has none. */
PERDURE_API int pd_write_end(pd_heap* heap);

typedef struct pd_section pd_section;

/* This thread's open section, to hand to pd_write_join. Valid until the section ends. PD_MISUSE if there is
 * none. */
PERDURE_API pd_section* pd_current_section(pd_heap* heap);

/* Makes this thread's writes, up to its pd_write_end, part of another thread's open section. The whole lasts
 * until its last member ends. Unlike pd_write_begin, it never waits for a checkpoint, so the other thread may
 * wait for this one from inside the section. */
PERDURE_API int pd_write_join(pd_heap* heap, pd_section* section);

/* ---- Memory ---- */

/* How Perdure learns that memory has changed. */
enum pd_memory {
  PD_WATCHED = 0, /* By itself. Needs no annotations. */
  PD_MARKED = 1   /* From pd_will_write, before each change. Faster, but an undeclared change may be lost. */
};

/* Uninitialised watched memory, aligned as malloc's is. Link a new block to a root in the section that made
 * it, or a crash may leak it. */
PERDURE_API void* pd_alloc(pd_heap* heap, size_t size_bytes);

/* As pd_alloc, but marked memory. The block counts as declared until the section ends. */
PERDURE_API void* pd_alloc_marked(pd_heap* heap, size_t size_bytes);

/* `alignment` is a power of two, up to 2 MiB. `memory` is PD_WATCHED or PD_MARKED. */
PERDURE_API void* pd_alloc_aligned(pd_heap* heap, size_t size_bytes, size_t alignment, int memory);

/* Frees a block. A NULL block is ignored. A pointer that is not the start of an allocated block frees nothing
 * and sets the last error: to see it, call pd_clear_error before and pd_last_code after. */
PERDURE_API void pd_free(pd_heap* heap, void* block);

/* Declares a coming change to marked memory. The declaration lasts until the section ends. Outside a section
 * it makes the memory around it watched, until the heap closes. On watched memory, on memory outside any heap
 * and on NULL, it does nothing. */
PERDURE_API void pd_will_write(const void* start, size_t size_bytes);

/* ---- Roots ----
 *
 * The named objects from which a program finds its data. A name has 1 to 255 bytes. A root remembers its size
 * and version, and asking for it with others fails with PD_SCHEMA_MISMATCH. Raise the version whenever the
 * struct changes: C cannot tell Perdure its layout. */

/* The root called `name`, zeroed on first use. It is watched memory, with version 0. */
PERDURE_API void* pd_root(pd_heap* heap, const char* name, size_t size_bytes);

/* As pd_root, but marked memory. */
PERDURE_API void* pd_root_marked(pd_heap* heap, const char* name, size_t size_bytes);

/* `memory` is PD_WATCHED or PD_MARKED, and matters only at creation. */
PERDURE_API void* pd_root_versioned(pd_heap* heap, const char* name, size_t size_bytes, uint32_t version,
                                    int memory);

/* Never creates the root: PD_NOT_FOUND if there is none. */
PERDURE_API void* pd_find_root(pd_heap* heap, const char* name, size_t size_bytes, uint32_t version);

/* Pointers to the root stay valid. PD_ALREADY_EXISTS if `to` is taken. */
PERDURE_API int pd_rename_root(pd_heap* heap, const char* from, const char* to);

/* Frees a root that was made from C, but not the blocks that it points to. PD_NOT_FOUND if there is none. */
PERDURE_API int pd_destroy_root(pd_heap* heap, const char* name);

/* Later releases may add fields at the end. */
typedef struct pd_root_info {
  const char* name;
  const char* type; /* As spelled in C++, such as "perdure::Map". "" for a root from pd_root. */
  uint64_t size_bytes;
  uint32_t version;
  int memory;       /* PD_WATCHED or PD_MARKED. */
  int is_container; /* 1 for a map. */
} pd_root_info;

/* Returns 0 to go on, and anything else to stop. `root` lasts until it returns. It may change the roots. */
typedef int (*pd_root_visitor)(void* context, const pd_root_info* root);

/* Visits the roots by name. `context` is passed on, and may be NULL. Stopping early is no failure. */
PERDURE_API int pd_list_roots(pd_heap* heap, pd_root_visitor visit, void* context);

/* ---- Maps ----
 *
 * An ordered map from byte strings to byte strings: perdure::Map, which C++ and the `perdure` command can
 * open under the same name. Any number of threads may use it at once, and readers take no lock. Each change
 * is atomic alone, or part of the thread's open section. A change that fails has not happened.
 *
 * A key or value is any bytes. Its pointer may be NULL if its size is 0, except where NULL means "none". */

#define PD_MAX_KEY_BYTES ((size_t)64 << 10)
#define PD_MAX_VALUE_BYTES ((size_t)1 << 30)

typedef struct pd_map pd_map;

/* The map root called `name`, empty on first use. The handle needs no closing, and lasts until the map is
 * destroyed or the heap is closed. */
PERDURE_API pd_map* pd_map_open(pd_heap* heap, const char* name);

/* Frees the map root called `name` and all that it holds. PD_NOT_FOUND if there is none. */
PERDURE_API int pd_map_destroy(pd_heap* heap, const char* name);

PERDURE_API int pd_map_put(pd_map* map, const void* key, size_t key_bytes, const void* value,
                           size_t value_bytes);

/* A copy of the value, to be released with free(), or NULL with PD_NOT_FOUND. A zero byte follows it, which
 * `*value_bytes` does not count. `value_bytes` may be NULL. */
PERDURE_API void* pd_map_get(const pd_map* map, const void* key, size_t key_bytes, size_t* value_bytes);

/* Copies as much of the value as fits into `buffer`, and sets `*value_bytes` to its whole size: compare the
 * two to see whether it was cut short. `buffer` may be NULL if `buffer_bytes` is 0. PD_NOT_FOUND if absent.
 */
PERDURE_API int pd_map_get_into(const pd_map* map, const void* key, size_t key_bytes, void* buffer,
                                size_t buffer_bytes, size_t* value_bytes);

/* PD_NOT_FOUND if the key was absent. */
PERDURE_API int pd_map_del(pd_map* map, const void* key, size_t key_bytes);

/* If `key` holds `expected`, stores `desired`. Sets `*swapped` to 1 if so, and to 0 if not, which is no
 * failure. NULL with size 0 means "absent" in both: such an `expected` inserts, and such a `desired` deletes.
 */
PERDURE_API int pd_map_compare_and_swap(pd_map* map, const void* key, size_t key_bytes, const void* expected,
                                        size_t expected_bytes, const void* desired, size_t desired_bytes,
                                        int* swapped);

/* Returns 0 to go on, and anything else to stop. The bytes last until it returns. It may change the map. */
typedef int (*pd_map_visitor)(void* context, const void* key, size_t key_bytes, const void* value,
                              size_t value_bytes);

/* Visits the keys from `from` upward, in the order of memcmp, or all of them if `from` is NULL. A scan is not
 * a snapshot: it sees once each key that is present throughout, and may or may not see concurrent changes.
 * `context` is passed on, and may be NULL. Stopping early is no failure. */
PERDURE_API int pd_map_scan(const pd_map* map, const void* from, size_t from_bytes, pd_map_visitor visit,
                            void* context);

/* As pd_map_scan, but from `from` downward, or from the last key if `from` is NULL. */
PERDURE_API int pd_map_reverse_scan(const pd_map* map, const void* from, size_t from_bytes,
                                    pd_map_visitor visit, void* context);

/* Sets `*count` to the number of keys. Exact when no change is under way. */
PERDURE_API int pd_map_size(const pd_map* map, uint64_t* count);

/* ---- Hash maps ----
 *
 * An unordered map: perdure::HashMap. A call with no comment does what its pd_map_ namesake does, with the
 * same limits. Each call, also one that reads, briefly locks a small part of the map. */

typedef struct pd_hash_map pd_hash_map;

PERDURE_API pd_hash_map* pd_hash_map_open(pd_heap* heap, const char* name);
PERDURE_API int pd_hash_map_destroy(pd_heap* heap, const char* name);
PERDURE_API int pd_hash_map_put(pd_hash_map* map, const void* key, size_t key_bytes, const void* value,
                                size_t value_bytes);
PERDURE_API void* pd_hash_map_get(const pd_hash_map* map, const void* key, size_t key_bytes,
                                  size_t* value_bytes);
PERDURE_API int pd_hash_map_get_into(const pd_hash_map* map, const void* key, size_t key_bytes, void* buffer,
                                     size_t buffer_bytes, size_t* value_bytes);
PERDURE_API int pd_hash_map_del(pd_hash_map* map, const void* key, size_t key_bytes);
PERDURE_API int pd_hash_map_compare_and_swap(pd_hash_map* map, const void* key, size_t key_bytes,
                                             const void* expected, size_t expected_bytes, const void* desired,
                                             size_t desired_bytes, int* swapped);
PERDURE_API int pd_hash_map_size(const pd_hash_map* map, uint64_t* count);

/* As pd_map_scan, but visits all the keys, in no particular order. */
PERDURE_API int pd_hash_map_for_each(const pd_hash_map* map, pd_map_visitor visit, void* context);

/* Sets `*size_bytes` to the heap memory that the keys, the values and the table take. */
PERDURE_API int pd_hash_map_memory_bytes(const pd_hash_map* map, uint64_t* size_bytes);

/* ---- Mutexes ---- */

/* A mutex that can live in a heap: whoever held it at the last checkpoint, it is free after a restart, which
 * a pthread_mutex_t is not. Zeroed memory is a free mutex, and it needs no destruction, no section and no
 * pd_will_write. It is not recursive. */
typedef struct pd_mutex {
  uint64_t opaque;
} pd_mutex;

PERDURE_API int pd_mutex_lock(pd_mutex* mutex);

/* PD_LOCKED if it is held. */
PERDURE_API int pd_mutex_trylock(pd_mutex* mutex);

PERDURE_API int pd_mutex_unlock(pd_mutex* mutex);

/* ---- Transactions ---- */

/* Begins a transaction on this thread, which no other transaction or section runs beside. Declare changes to
 * marked memory with pd_will_write. An inner transaction rolls back alone, and is durable with the outermost.
 * PD_MISUSE inside a section. A thread that ends aborts its transaction. */
PERDURE_API int pd_tx_begin(pd_heap* heap);

/* Ends the innermost transaction. The outermost is durable on return. Whatever this returns other than
 * PD_MISUSE, the transaction has ended: after PD_CONFLICT it is rolled back, and after a failure of the disk
 * the next pd_open shows all of it or none. */
PERDURE_API int pd_tx_commit(pd_heap* heap);

/* Ends the innermost transaction, and rolls back its writes, allocations and frees. */
PERDURE_API int pd_tx_abort(pd_heap* heap);

/* How a transaction keeps others out of its way. <perdure/transaction.hpp> has the rules. */
enum pd_isolation {
  PD_EXCLUSIVE = 0,
  PD_TWO_PHASE = 1, /* It calls pd_tx_lock before it reads or writes what a mutex guards. */
  PD_OPTIMISTIC = 2 /* It uses pd_tx_read and pd_tx_write. */
};

/* As pd_tx_begin. In a concurrent transaction any call may fail with PD_CONFLICT. */
PERDURE_API int pd_tx_begin_as(pd_heap* heap, int isolation);

/* Runs `body` in a transaction, and again after each conflict. If it returns anything but PD_OK, the
 * transaction is rolled back and that is returned. `context` may be NULL. */
PERDURE_API int pd_transact(pd_heap* heap, int isolation, int (*body)(pd_heap* heap, void* context),
                            void* context);

/* Takes `mutex`, unless the transaction has it, until the commit is durable or the rollback is done. */
PERDURE_API int pd_tx_lock(pd_heap* heap, pd_mutex* mutex);

/* Copy from and to the heap. A write needs no pd_will_write. In an optimistic transaction only pd_tx_read
 * sees it before the commit. */
PERDURE_API int pd_tx_read(pd_heap* heap, const void* place, void* into, size_t size_bytes);
PERDURE_API int pd_tx_write(pd_heap* heap, void* place, const void* from, size_t size_bytes);

/* ---- The compiler ----
 *
 * In code that perdure-cc or perdure-c++ compiles, PD_COMPILER is defined, and no store needs pd_will_write.
 *
 * PD_TXFUNC stands before the definition of a function that calls pd_tx_begin once, and then pd_tx_commit. On
 * engine=clobber, only the inputs that it overwrites are logged, and after a crash pd_open runs it again.
 * Elsewhere it is an ordinary transaction. Caveats:
 * - It cannot abort. Make every check before its first write.
 * - It must be deterministic, and all that it calls must be defined in the same file or its headers.
 * - It names with pd_preserve what it reads through pointers that lead outside the heap.
 * - A heap that crashed inside it opens only in a program that has the same function: see PD_UNFINISHED.
 *
 * A pointer into a heap that is given to another compiler's code declares all that it leads to, which is
 * slow, and makes a concurrent transaction fail with PD_UNSAFE_WRITE. PD_READS_ONLY says that such code
 * writes to a heap only what has been declared. It stands before the declaration of that function, or before
 * the definition of one that calls it through a pointer. */
#if defined(PD_COMPILER) || defined(PD_LINT)
#define PD_TXFUNC __attribute__((annotate("perdure.txfunc")))
#define PD_READS_ONLY __attribute__((annotate("perdure.reads_only")))
#else
#define PD_TXFUNC _Pragma("GCC warning \"PD_TXFUNC needs perdure-cc: nothing logs this function's writes\"")
#define PD_READS_ONLY
#endif

/* In a PD_TXFUNC, before its first write: keeps a copy of an input that is not in the heap, for recovery.
 * Arguments, local variables and globals need none. Past 1 MiB in all, the transaction uses undo logging.
 * Anywhere else, and on heap memory, it does nothing. */
PERDURE_API void pd_preserve(const void* start, size_t size_bytes);

/* ---- Upkeep ---- */

/* A heap's state and its work since it was opened. Later releases only add fields at the end. */
typedef struct pd_stats {
  char engine[32];
  char medium[32];
  char tracker[32];       /* "userfaultfd", "compare", or "none" with `durability=none`. */
  char tracker_note[256]; /* Why `tracker=auto` fell back to `compare`. "" if it did not. */
  char uuid[40];
  uint64_t format_version;
  uint64_t address;
  uint64_t relocatable; /* 1 while the heap holds only maps, and so opens at any address. */
  uint64_t max_size_bytes;
  uint64_t heap_bytes;         /* The part of the heap in use, in whole 2 MiB chunks. */
  uint64_t allocated_bytes;    /* The sum of all allocated blocks. */
  uint64_t durable_epoch;      /* The last epoch that is on disk. Only epochs with changes are counted. */
  uint64_t lag_ns;             /* The age of the durable state if a section has opened since, else 0. */
  uint64_t log_bytes;          /* The part of the log that is not yet folded into the image. */
  uint64_t was_closed_cleanly; /* 0 if the last writer had not closed the heap when this one opened it. */
  uint64_t checkpoints;
  uint64_t pause_median_ns; /* How long a checkpoint kept writers waiting, over the last 1,024. */
  uint64_t pause_p99_ns;
  uint64_t pause_max_ns;
  uint64_t throttled_ns; /* How long writers waited, in total, for a disk that had fallen behind. */
  uint64_t folds;
  uint64_t log_written_bytes;
  uint64_t image_written_bytes;
  uint64_t undeclared_writes; /* What `verify_writes=on` has found. */
  uint64_t foreign_pointers;
  uint64_t commits; /* Outermost transactions. On redo and undo, sections count too. */
  uint64_t rollbacks;
  uint64_t conflicts;       /* Those rollbacks that a conflict caused. */
  uint64_t logged_nodes;    /* On incll: how often a map's node has gone to the external log. */
  uint64_t clobber_entries; /* On clobber: the overwritten inputs that were logged, and their size. */
  uint64_t clobber_bytes;
  uint64_t clobber_fallbacks; /* Calls of a PD_TXFUNC that had to use undo logging. */
  uint64_t replays;           /* Those that this opening has finished. */
} pd_stats;

/* Pass `sizeof(pd_stats)` as `stats_bytes`. Exactly that many bytes are written, so a program and a library
 * of different releases agree. Fields that the library does not know are zero. */
PERDURE_API int pd_get_stats(pd_heap* heap, pd_stats* stats, size_t stats_bytes);

/* Syncs, then copies the durable state to a new heap at `destination`. Writers go on meanwhile. */
PERDURE_API int pd_backup(pd_heap* heap, const char* destination);

/* Syncs, folds the whole log into the image, and gives the disk space of free memory back. */
PERDURE_API int pd_compact(pd_heap* heap);

/* Checks the heap at `path`, beside a writer or not: every checksum, the allocator and each map. On
 * PD_DAMAGED, pd_last_error() has one line for each problem. `options` may be NULL. */
PERDURE_API int pd_verify(const char* path, const char* options);

#ifdef __cplusplus
}
#endif

/* For a program that has included <mpi.h>. */
#ifdef MPI_VERSION
#include <perdure/store_mpi.h>
#endif

#endif
