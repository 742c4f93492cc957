/* The whole interface between the C that includes mpi.h, compiled for each MPI on first use, and
   the worker library, which is built once. Every argument and handle travels as an int64_t. */
#ifndef MPIREPRO_BINDING_H
#define MPIREPRO_BINDING_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

struct mpirepro_function {
  const char* name;
  int (*call)(const int64_t* args);
};

struct mpirepro_constant {
  const char* name; /* a handle's type stands for its size */
  int64_t value;
};

/* Both tables end with a null name. */
struct mpirepro_binding {
  const struct mpirepro_function* functions;
  const struct mpirepro_constant* constants;
};

/* The most that MPI_Error_string may write, on any library. */
enum { mpirepro_error_bytes = 4096 };

/* Prints what the library says of itself. */
int mpirepro_describe(int has_persistent);
/* Exchanges `value` with that of an MPI_T control variable. Returns 0 if it could. */
int mpirepro_swap_setting(const char* name, int* value);

/* argv: the case's file or a mailbox, then the preloads that must be in the process. */
int mpirepro_worker_main(const struct mpirepro_binding* binding, int argc, char** argv);
/* Notes that something in the process has called MPI_Abort. */
void mpirepro_worker_abort(int code);

#ifdef __cplusplus
}
#endif
#endif
