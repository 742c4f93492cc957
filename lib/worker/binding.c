/* The worker's executable: the only code of ours that includes mpi.h. C99, for any compiler.
   usage: worker LIBRARY CASE [PRELOAD]... | worker --describe */
#define _GNU_SOURCE
#include "binding.h"

#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>
#include <string.h>

#define INT(k) (int)a[k]
#define AINT(k) (MPI_Aint) a[k]
#define PTR(k) (void*)(intptr_t)a[k]
#define FUNCTION(k) (MPI_User_function*)(intptr_t)a[k]
#define COMM(k) (MPI_Comm)(intptr_t) a[k]
#define GROUP(k) (MPI_Group)(intptr_t) a[k]
#define HANDLER(k) (MPI_Errhandler)(intptr_t) a[k]
#define INFO(k) (MPI_Info)(intptr_t) a[k]
#define OP(k) (MPI_Op)(intptr_t) a[k]
#define TYPE(k) (MPI_Datatype)(intptr_t) a[k]
#define WIN(k) (MPI_Win)(intptr_t) a[k]

/* Open MPI 5 has the persistent collectives, though it claims MPI 3.1. */
#if MPI_VERSION >= 4 || (defined(OMPI_MAJOR_VERSION) && OMPI_MAJOR_VERSION >= 5)
#define PERSISTENT CALL
enum { has_persistent = 1 };
#else
#define PERSISTENT(...)
enum { has_persistent = 0 };
#endif
#define COLLECTIVE(name, nonblocking, n, ...) \
  CALL(name, __VA_ARGS__)                     \
  CALL(nonblocking, __VA_ARGS__, PTR(n))      \
  PERSISTENT(name##_init, __VA_ARGS__, INFO(n), PTR((n) + 1))

#define CALL(name, ...)                      \
  static int call_##name(const int64_t* a) { \
    (void)a;                                 \
    return MPI_##name(__VA_ARGS__);          \
  }
#include "calls.def"
#undef CALL

static int swap_setting(const int64_t* a) { return mpirepro_swap_setting(PTR(0), PTR(1)); }

static int make_progress(const int64_t* a) {
  int found = 0;
  (void)a;
  return MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
}

#define CALL(name, ...) {"MPI_" #name, call_##name},
static const struct mpirepro_function functions[] = {
#include "calls.def"
    {"swap_setting", swap_setting}, {"make_progress", make_progress}, {NULL, NULL}};

static void (*note_abort)(int);

/* A launcher may kill a rank that aborts before its exit can be seen, so the rank says so first. */
static int forward_abort(const char* name, MPI_Comm comm, int code) {
  int (*next)(MPI_Comm, int) = NULL;
  *(void**)&next = dlsym(RTLD_NEXT, name);
  if (note_abort != NULL) note_abort(code);
  return next(comm, code);
}
int MPI_Abort(MPI_Comm comm, int errorcode) { return forward_abort("MPI_Abort", comm, errorcode); }
int PMPI_Abort(MPI_Comm comm, int errorcode) {
  return forward_abort("PMPI_Abort", comm, errorcode);
}

#define VALUE(name) \
  { #name, (int64_t)(intptr_t)(name) }
#define SIZE(type) \
  { #type, (int64_t)sizeof(type) }

int main(int argc, char** argv) {
  const struct mpirepro_constant constants[] = {VALUE(MPI_INT),
                                                VALUE(MPI_DOUBLE),
                                                VALUE(MPI_FLOAT),
                                                VALUE(MPI_LONG),
                                                VALUE(MPI_SHORT),
                                                VALUE(MPI_UNSIGNED),
                                                VALUE(MPI_UNSIGNED_LONG),
                                                VALUE(MPI_UNSIGNED_SHORT),
                                                VALUE(MPI_SIGNED_CHAR),
                                                VALUE(MPI_UNSIGNED_CHAR),
                                                VALUE(MPI_LONG_LONG),
                                                VALUE(MPI_UNSIGNED_LONG_LONG),
                                                VALUE(MPI_INT8_T),
                                                VALUE(MPI_INT16_T),
                                                VALUE(MPI_INT32_T),
                                                VALUE(MPI_INT64_T),
                                                VALUE(MPI_UINT8_T),
                                                VALUE(MPI_UINT16_T),
                                                VALUE(MPI_UINT32_T),
                                                VALUE(MPI_UINT64_T),
                                                VALUE(MPI_LONG_DOUBLE),
                                                VALUE(MPI_C_BOOL),
                                                VALUE(MPI_BYTE),
                                                VALUE(MPI_CHAR),
                                                VALUE(MPI_AINT),
                                                VALUE(MPI_OFFSET),
                                                VALUE(MPI_COUNT),
                                                VALUE(MPI_C_FLOAT_COMPLEX),
                                                VALUE(MPI_C_DOUBLE_COMPLEX),
                                                VALUE(MPI_C_LONG_DOUBLE_COMPLEX),
                                                VALUE(MPI_2INT),
                                                VALUE(MPI_DOUBLE_INT),
                                                VALUE(MPI_FLOAT_INT),
                                                VALUE(MPI_LONG_INT),
                                                VALUE(MPI_SHORT_INT),
                                                VALUE(MPI_LONG_DOUBLE_INT),
                                                VALUE(MPI_SUM),
                                                VALUE(MPI_MAX),
                                                VALUE(MPI_MIN),
                                                VALUE(MPI_PROD),
                                                VALUE(MPI_LOR),
                                                VALUE(MPI_LAND),
                                                VALUE(MPI_LXOR),
                                                VALUE(MPI_BOR),
                                                VALUE(MPI_BAND),
                                                VALUE(MPI_BXOR),
                                                VALUE(MPI_MAXLOC),
                                                VALUE(MPI_MINLOC),
                                                VALUE(MPI_REPLACE),
                                                VALUE(MPI_NO_OP),
                                                VALUE(MPI_COMM_WORLD),
                                                VALUE(MPI_COMM_SELF),
                                                VALUE(MPI_INFO_NULL),
                                                VALUE(MPI_DATATYPE_NULL),
                                                VALUE(MPI_IN_PLACE),
                                                VALUE(MPI_STATUS_IGNORE),
                                                VALUE(MPI_UNWEIGHTED),
                                                VALUE(MPI_PROC_NULL),
                                                VALUE(MPI_LOCK_EXCLUSIVE),
                                                VALUE(MPI_LOCK_SHARED),
                                                VALUE(MPI_MODE_NOSUCCEED),
                                                VALUE(MPI_ERRORS_RETURN),
                                                SIZE(MPI_Comm),
                                                SIZE(MPI_Datatype),
                                                SIZE(MPI_Group),
                                                SIZE(MPI_Op),
                                                SIZE(MPI_Request),
                                                SIZE(MPI_Win),
                                                {NULL, 0}};
  const struct mpirepro_binding binding = {functions, constants};
  int (*worker_main)(const struct mpirepro_binding*, int, char**) = NULL;
  void* library = NULL;
  if (argc == 2 && strcmp(argv[1], "--describe") == 0) return mpirepro_describe(has_persistent);
  if (argc < 3) return 2;
  library = dlopen(argv[1], RTLD_NOW);
  if (library == NULL) {
    fprintf(stderr, "error while loading shared libraries: %s\n", dlerror());
    return 2;
  }
  *(void**)&worker_main = dlsym(library, "mpirepro_worker_main");
  *(void**)&note_abort = dlsym(library, "mpirepro_worker_abort");
  return worker_main(&binding, argc - 2, argv + 2);
}
