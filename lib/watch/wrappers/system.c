/* The C library's calls by which an MPI library starts threads and makes files in /dev/shm. Its
   threads must not pass for the program's, and its files are removed if the rank is killed.
   Also `free`, with which a program may take memory away from under MPI. */
#include <dlfcn.h>
#include <malloc.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "launch/made_files.h"
#include "watch/core.h"

struct Start {
  void* (*routine)(void*);
  void* argument;
};

static void* run_library_thread(void* start) {
  const struct Start own = *(struct Start*)start;
  free(start);
  watch_library_thread_begins();
  void* const result = own.routine(own.argument);
  watch_library_thread_ends();
  return result;
}

int pthread_create(pthread_t* thread, const pthread_attr_t* attr, void* (*routine)(void*),
                   void* arg) {
  FIND_NEXT(pthread_create);
  if (!watch_is_in_library()) watch_program_thread_starts();
  struct Start* const start = watch_is_in_library() ? malloc(sizeof *start) : NULL;
  if (start == NULL) return next(thread, attr, routine, arg);
  *start = (struct Start){routine, arg};
  const int error = next(thread, attr, run_library_thread, start);
  if (error != 0) free(start);
  return error;
}

static void note_made_file(const char* name, int descriptor) {
  watch_made_shared_file(name, descriptor);
}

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
  if (watch_minds_frees()) watch_freeing(ptr, malloc_usable_size(ptr), __builtin_return_address(0));
  next(ptr);
}
