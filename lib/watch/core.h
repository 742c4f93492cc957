/* Between the thin C that wraps MPI's calls, which is compiled for each MPI, and the prebuilt core
   that writes the trace. Handles cross as integers. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "trace/vocabulary.h"

#ifdef __cplusplus
extern "C" {
#endif

enum WatchLayout {
  layout_opaque, /* it has padding, so its bytes cannot be compared */
  layout_scattered,
  layout_contiguous,
  layout_predefined
};

struct WatchType {
  uintptr_t handle;
  int64_t size, extent, true_low, true_extent;
  int element; /* what it is made of */
  int layout;
};

struct WatchSide {
  const void* buffer;
  int64_t count;
  uintptr_t type;
  const void* counts;
  const void* displs;
};

struct WatchCaller {
  const char* function;
  const void* address;
};

struct WatchCollective {
  int call, root;
  int16_t is_in_place, is_nonblocking;
  int is_wide; /* its arrays have 64-bit entries */
  uintptr_t comm, op;
  struct WatchSide send, receive;
};

/* The core's notes on a call in progress. */
struct WatchTicket {
  uint64_t words[64];
};

/* A communicator's ranks in the world. */
struct WatchGroup {
  int member, size;
  const int* ranks;
};

struct WatchLibrary {
  int rank, size;
  uintptr_t world, self;
  /* Returns the bytes written, or -1. */
  int (*pack)(const void* buffer, int count, uintptr_t type, void* packed, int room);
  int has_threads; /* any thread may call MPI */
};

/* Before MPI_Init. Ends a process that has loaded two MPIs, whose first call would crash. */
void watch_starting(void);
void watch_start(const struct WatchLibrary* library);
void watch_finalizing(struct WatchTicket* storage, struct WatchCaller caller);
void watch_finalized(struct WatchTicket* storage);
void watch_aborting(int code);
int watch_is_on(void);

void watch_add_op(uintptr_t handle, int op);
void watch_add_type(const struct WatchType* type, struct WatchCaller caller);
int watch_find_type(uintptr_t handle, struct WatchType* type);
void watch_remove_type(uintptr_t handle);

enum WatchManner {
  manner_local, /* it matters only if it comes after MPI_Finalize */
  manner_polls, /* it is no sign of progress */
  manner_works, /* it may take long without waiting for another rank */
  manner_waits,
  manner_completes /* it waits, but is not a call that we fail to understand */
};
/* For the calls that leave no event. Every ticket is ended by one of the calls that take `code`. */
void watch_other(struct WatchTicket* storage, struct WatchCaller caller, int manner);
void watch_leave(struct WatchTicket* storage, int code);

void watch_collective(struct WatchTicket* storage, struct WatchCaller caller,
                      const struct WatchCollective* collective);
void watch_collected(struct WatchTicket* storage, int code, uintptr_t request);
/* Round a wait or a test. `slot` is where the program keeps the request. */
int watch_has_requests(void);
void watch_claim(uintptr_t handle, const void* slot);
void watch_settle(const void* slot, int is_complete, int code);

void watch_making_comm(struct WatchTicket* storage, struct WatchCaller caller, int call,
                       uintptr_t parent, int colour, int key);
/* Without ranks, a `group` is that of the parent. Null if this rank is left out. */
void watch_made_comm(struct WatchTicket* storage, int code, uintptr_t comm,
                     const struct WatchGroup* group);
void watch_group(struct WatchCaller caller, const int* ranks, int count);
void watch_making_window(struct WatchTicket* storage, struct WatchCaller caller, int call,
                         uintptr_t comm, int64_t bytes, int64_t unit);
/* `base` is the memory, if it is the program's own. */
void watch_made_window(struct WatchTicket* storage, int code, uintptr_t window, const void* base);
/* Frees and synchronisation. */
void watch_object_call(struct WatchTicket* storage, struct WatchCaller caller, int call,
                       uintptr_t object);
/* `target` is below 0 for MPI_PROC_NULL. */
void watch_access(struct WatchTicket* storage, struct WatchCaller caller, int call,
                  uintptr_t window, int target, int64_t displacement, int64_t count, uintptr_t type,
                  uintptr_t op);
int watch_has_exposed_memory(void);
void watch_freeing(struct WatchCaller caller, const void* block, size_t bytes);

#ifdef __cplusplus
}
#endif
