/* Shows that a job starts: each rank prints the size of its world. Rank 0 also prints the text of
   each error class, for a program that prints an error's number only. */
#define _POSIX_C_SOURCE 200809L
#include <fnmatch.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { most_classes = 128 };

extern char** environ;

/* Prints each setting that forces an algorithm of MPICH. With CHECK_UNFORCED set, drops it instead.
 */
static void mind_forced_algorithms(void) {
  char** entry = environ;
  while (*entry != NULL) {
    if (fnmatch("MPIR_CVAR_*_ALGORITHM=*", *entry, 0) != 0) {
      entry++;
    } else if (getenv("CHECK_UNFORCED") == NULL) {
      printf("\nforced: %s\n", *entry++);
    } else {
      char* name = strndup(*entry, strcspn(*entry, "="));
      unsetenv(name);
      free(name);
      entry = environ;
    }
  }
  fflush(stdout);
}

int main(int argc, char** argv) {
  static char text[MPI_MAX_ERROR_STRING];
  int rank = 0;
  int size = 0;
  int code = 0;
  mind_forced_algorithms();
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  printf("\nstarted in a world of %d\n", size);
  fflush(stdout);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
  for (code = 1; rank == 0 && code < most_classes && code < MPI_ERR_LASTCODE; code++) {
    int length = 0;
    if (MPI_Error_string(code, text, &length) == MPI_SUCCESS) printf("error %d: %s\n", code, text);
  }
  fflush(stdout);
  return MPI_Finalize();
}
