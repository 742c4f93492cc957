/* Windows, one-sided calls, and the freeing of a window's memory. */
#include <malloc.h>
#include <stdlib.h>
#include <string.h>

#include "watch/wrappers/wrap.h"

#define MAKES(function, call, bytes, unit, own, parameters, arguments)        \
  WRAP(function, parameters, arguments,                                       \
       watch_making_window(&ticket, caller, call, HANDLE(comm), bytes, unit), \
       watch_made_window(&ticket, code, code == MPI_SUCCESS ? HANDLE(*win) : 0, own))
#define SYNCS(function, call, parameters, arguments)                                           \
  WRAP(function, parameters, arguments, watch_object_call(&ticket, caller, call, HANDLE(win)), \
       LEAVE)
#define ACCESSES(function, call, count, op, parameters, arguments)                                 \
  WRAP(function, parameters, arguments,                                                            \
       watch_access(&ticket, caller, call, HANDLE(win), target == MPI_PROC_NULL ? -1 : target, at, \
                    count, HANDLE(type), op),                                                      \
       LEAVE)

/* clang-format off */
#define LIST(...) __VA_ARGS__
#define MOVES(name, Name, c, op, parameters, arguments) \
  ACCESSES(MPI_##Name##c, call_##name, count, op, (LIST parameters, MPI_Win win), (LIST arguments, win)) \
  ACCESSES(MPI_R##name##c, call_##name, count, op, (LIST parameters, MPI_Win win, MPI_Request* request), \
           (LIST arguments, win, request))
#define OWN(Count) Count own_count, MPI_Datatype own_type
#define FAR(Count) int target, MPI_Aint at, Count count, MPI_Datatype type
#define ALLOCATES(function, call, Unit) \
  MAKES(function, call, size, unit, NULL, \
        (MPI_Aint size, Unit unit, MPI_Info info, MPI_Comm comm, void* base, MPI_Win* win), \
        (size, unit, info, comm, base, win))

#define WINDOW_CALLS(c, Count, Unit) \
  ALLOCATES(MPI_Win_allocate##c, call_win_allocate, Unit) \
  ALLOCATES(MPI_Win_allocate_shared##c, call_win_shared, Unit) \
  MAKES(MPI_Win_create##c, call_win_create, size, unit, base, \
        (void* base, MPI_Aint size, Unit unit, MPI_Info info, MPI_Comm comm, MPI_Win* win), \
        (base, size, unit, info, comm, win)) \
  MOVES(put, Put, c, 0, (const void* own, OWN(Count), FAR(Count)), \
        (own, own_count, own_type, target, at, count, type)) \
  MOVES(get, Get, c, 0, (void* own, OWN(Count), FAR(Count)), \
        (own, own_count, own_type, target, at, count, type)) \
  MOVES(accumulate, Accumulate, c, HANDLE(op), (const void* own, OWN(Count), FAR(Count), MPI_Op op), \
        (own, own_count, own_type, target, at, count, type, op)) \
  MOVES(get_accumulate, Get_accumulate, c, HANDLE(op), \
        (const void* own, OWN(Count), void* result, Count result_count, MPI_Datatype result_type, \
         FAR(Count), MPI_Op op), \
        (own, own_count, own_type, result, result_count, result_type, target, at, count, type, op))

FOR_EACH_WIDTH(WINDOW_CALLS)
MAKES(MPI_Win_create_dynamic, call_win_dynamic, 0, 0, NULL, (MPI_Info info, MPI_Comm comm, MPI_Win* win),
      (info, comm, win))
ACCESSES(MPI_Fetch_and_op, call_fetch_and_op, 1, HANDLE(op),
         (const void* own, void* result, MPI_Datatype type, int target, MPI_Aint at, MPI_Op op, MPI_Win win),
         (own, result, type, target, at, op, win))
ACCESSES(MPI_Compare_and_swap, call_compare_and_swap, 1, 0,
         (const void* own, const void* compare, void* result, MPI_Datatype type, int target, MPI_Aint at,
          MPI_Win win),
         (own, compare, result, type, target, at, win))

SYNCS(MPI_Win_fence, call_win_fence, (int hints, MPI_Win win), (hints, win))
SYNCS(MPI_Win_lock, kind == MPI_LOCK_EXCLUSIVE ? call_win_lock_exclusive : call_win_lock,
      (int kind, int rank, int hints, MPI_Win win), (kind, rank, hints, win))
SYNCS(MPI_Win_lock_all, call_win_lock, (int hints, MPI_Win win), (hints, win))
SYNCS(MPI_Win_unlock, call_win_unlock, (int rank, MPI_Win win), (rank, win))
SYNCS(MPI_Win_unlock_all, call_win_unlock, (MPI_Win win), (win))
SYNCS(MPI_Win_start, call_win_start, (MPI_Group group, int hints, MPI_Win win), (group, hints, win))
SYNCS(MPI_Win_post, call_win_sync, (MPI_Group group, int hints, MPI_Win win), (group, hints, win))
SYNCS(MPI_Win_complete, call_win_sync, (MPI_Win win), (win))
SYNCS(MPI_Win_wait, call_win_sync, (MPI_Win win), (win))
SYNCS(MPI_Win_flush, call_win_sync, (int rank, MPI_Win win), (rank, win))
SYNCS(MPI_Win_flush_local, call_win_sync, (int rank, MPI_Win win), (rank, win))
SYNCS(MPI_Win_flush_all, call_win_sync, (MPI_Win win), (win))
SYNCS(MPI_Win_flush_local_all, call_win_sync, (MPI_Win win), (win))
WRAP(MPI_Win_free, (MPI_Win* win), (win),
     watch_object_call(&ticket, caller, call_win_free, win != NULL ? HANDLE(*win) : 0), LEAVE)
WRAP(MPI_Free_mem, (void* base), (base),
     watch_other(&ticket, caller, manner_local); if (watch_has_exposed_memory()) watch_freeing(caller, base, 1),
     LEAVE)
/* clang-format on */

/* glibc's checking allocator has only versioned symbols, which dlsym would pass over. */
static void* next_free(void) {
  static const char* const versions[] = {"GLIBC_2.2.5", "GLIBC_2.17", "GLIBC_2.27"};
  for (size_t k = 0; k < sizeof versions / sizeof *versions; k++) {
    Dl_info where;
    void* found = dlvsym(RTLD_NEXT, "free", versions[k]);
    if (found == NULL || !dladdr(found, &where)) continue;
    if (strstr(where.dli_fname, "malloc_debug") != NULL) return found;
    break;
  }
  return dlsym(RTLD_NEXT, "free");
}

void free(void* ptr) {
  static void (*next)(void*);
  static __thread volatile int is_looking __attribute__((tls_model("initial-exec")));
  if (ptr == NULL || is_looking) return;
  if (next == NULL) {
    is_looking = 1;
    *(void**)&next = next_free();
    is_looking = 0;
  }
  if (watch_has_exposed_memory()) {
    const struct WatchCaller caller = {"free", __builtin_return_address(0)};
    watch_freeing(caller, ptr, malloc_usable_size(ptr));
  }
  next(ptr);
}
