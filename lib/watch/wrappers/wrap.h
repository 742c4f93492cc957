/* What every wrapper needs. They call the next MPI_ function, not PMPI_, so that preloads behind
   this one still work, and are watched as if they were the library. */
#pragma once

#include <dlfcn.h>
#include <mpi.h>

#include "watch/core.h"

#define HANDLE(handle) ((uintptr_t)(handle))
#define TEXT_OF(name) #name

/* Declares `next`, `caller`, `ticket` and `code`. */
#define BEGIN(function)                                                               \
  static __typeof__(&(function)) next;                                                \
  const struct WatchCaller caller = {TEXT_OF(function), __builtin_return_address(0)}; \
  struct WatchTicket ticket;                                                          \
  int code = 0;                                                                       \
  if (next == NULL) *(void**)&next = dlsym(RTLD_NEXT, TEXT_OF(function))

/* `before` opens the ticket, and `after` ends it. */
#define WRAP(function, parameters, arguments, before, after) \
  int function parameters {                                  \
    BEGIN(function);                                         \
    before;                                                  \
    code = next arguments;                                   \
    after;                                                   \
    return code;                                             \
  }

#define LEAVE watch_leave(&ticket, code)

/* MPI 4 has each call that takes counts a second time, with large ones. */
#if MPI_VERSION >= 4
#define FOR_EACH_WIDTH(calls) calls(, int, int) calls(_c, MPI_Count, MPI_Aint)
#else
#define FOR_EACH_WIDTH(calls) calls(, int, int)
#endif
