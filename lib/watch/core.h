/* The preload that watches a user's program, and the boundary between its two halves.

   The wrappers are thin C, compiled for each MPI, and stand in for all its functions under both
   their MPI_ and their PMPI_ names; Fortran's bindings call the second. Every argument of an MPI
   function is an integer or a pointer, so on Linux's 64-bit ABIs a wrapper can take them all as
   words. The core is prebuilt and knows no mpi.h. It learns what each word means from the table in
   api/calls.cpp, makes the real call, and writes two mapped files, which survive SIGKILL: the
   trace, and, for a rank that mpirepro launched, the record of where each thread is and how the
   rank failed. The preload sends no messages, and keeps out of the heap, where the program's bug
   may be. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { watch_most_arguments = 13 };

struct WatchFunction {
  const char* name;
  void* known; /* the core's notes, from the first call on */
};

/* Makes the call. `args` has room for `watch_most_arguments` words, of which only the function's
 * own are set. */
int watch_call(struct WatchFunction* wrapped, long* args, const void* caller);

struct WatchWorld {
  int rank, size;
  int highest_tag;
  int has_threads;          /* any thread may call MPI */
  int has_concurrent_calls; /* several threads may do so at once */
};

/* The second size is 0 unless it is an intercommunicator. */
struct WatchComm {
  int rank, local_size, remote_size;
};

enum WatchTopology { topology_none, topology_grid, topology_graph };

enum WatchCombiner {
  combiner_unknown,
  combiner_named,
  combiner_f90_integer,
  combiner_f90_real,
  combiner_f90_complex,
  combiner_same, /* a duplicate, or resized */
  combiner_contiguous,
  combiner_vector,
  combiner_hvector,
  combiner_indexed,
  combiner_hindexed,
  combiner_indexed_block,
  combiner_hindexed_block,
  combiner_struct,
  combiner_subarray,
  combiner_darray
};

struct WatchType {
  int combiner;
  int64_t integers, addresses, counts, types; /* how many its constructor had */
  int64_t size, extent, true_low, true_extent;
};

struct WatchStatus {
  int source, tag, is_cancelled;
  int64_t bytes;
};

/* What the core must know of mpi.h, and the local questions that it may ask of the library. */
struct WatchLibrary {
  size_t handle_bytes, status_bytes;
  uintptr_t world, self, null_comm, null_type, null_op, null_window, null_request;
  uintptr_t in_place, ignored_status, ignored_statuses, unweighted;
  int any_source, any_tag, no_process, is_root, undefined;
  int exclusive_lock, shared_lock, no_precede, no_succeed, no_check, no_store, no_put;
  int c_order, block_distribution, cyclic_distribution, default_distribution;

  /* The definition of the function that comes after the preload's. */
  void* (*next)(const char* name);
  void (*list_handles)(void (*type)(int element, uintptr_t), void (*op)(int op, uintptr_t));
  /* After MPI_Init, for which `session` is null, and after MPI_Session_init. */
  void (*begin)(const void* session, struct WatchWorld* world);
  /* After MPI_Finalize, or MPI_Session_finalize. */
  void (*end)(const void* session);
  void (*describe_comm)(uintptr_t comm, struct WatchComm* found);
  /* The local and then the remote group's world ranks, negative for a process of another job. */
  void (*world_ranks)(uintptr_t comm, int* ranks);
  int (*group_size)(uintptr_t group);
  /* Returns the group's size, and unless `ranks` is null, gives its world ranks. */
  int (*group_ranks)(uintptr_t group, int* ranks);
  int (*info_keys)(uintptr_t info);
  int (*has_info)(uintptr_t info, const char* key, const char* value);
  /* The ranks that the group's members have in the window. */
  void (*window_ranks)(uintptr_t group, uintptr_t window, int* ranks);
  /* Returns a WatchTopology. The arrays may be null, to get only their lengths. */
  int (*neighbours)(uintptr_t comm, int* in, int* sources, int* out, int* destinations);
  int (*is_unified)(uintptr_t window);
  void (*describe_type)(uintptr_t type, struct WatchType* found);
  void (*type_contents)(uintptr_t type, const struct WatchType* found, int* integers,
                        int64_t* addresses, int64_t* counts, void* types);
  void (*free_type)(uintptr_t type);
  void (*read_status)(const void* status, struct WatchStatus* found);
  int (*is_truncation)(int code);
};

/* The wrappers define this one. */
void watch_describe_library(struct WatchLibrary* library);

int watch_is_on(void);
/* Counts a call of `free`, and returns whether watch_freeing must be told of its block. */
int watch_minds_frees(void);
/* The program is about to free this block of the heap. */
void watch_freeing(const void* block, size_t bytes, const void* caller);

/* Whether the calling thread runs the MPI library's code rather than the program's. */
int watch_is_in_library(void);
/* The program starts a thread. */
void watch_program_thread_starts(void);
/* The first and last acts of a thread that the library has started. */
void watch_library_thread_begins(void);
void watch_library_thread_ends(void);
/* The library has made the file `name` in /dev/shm, and has it open as `descriptor`. */
void watch_made_shared_file(const char* name, int descriptor);

/* The library is about to hand an error of `function` to an error handler. `text` is that of
   MPI_Error_string. The error is the rank's failure unless watch_error_handled follows. */
void watch_error(const char* function, const char* text);
void watch_error_handled(void);

#ifdef __cplusplus
}
#endif
