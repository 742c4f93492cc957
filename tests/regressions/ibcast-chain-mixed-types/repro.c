/* mpi-error in MPI_Bcast: MPI_ERR_TRUNCATE, on 2 ranks with Open MPI 4.1.4.
   Exits 0 on a correct MPI. run.sh has the settings. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

static int rank, size;

static void check(const char *what, int code) {
  char text[MPI_MAX_ERROR_STRING];
  if (code == MPI_SUCCESS) return;
  MPI_Error_string(code, text, &code);
  fprintf(stderr, "rank %d: %s: expected MPI_SUCCESS, got %s\n", rank, what, text);
  MPI_Abort(MPI_COMM_WORLD, 1);
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  if (size != 2) fprintf(stderr, "run on 2 ranks, not %d\n", size), MPI_Abort(MPI_COMM_WORLD, 77);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  MPI_Datatype t1_type;
  check("MPI_Type_contiguous", MPI_Type_contiguous(262145, MPI_INT, &t1_type));
  check("MPI_Type_commit", MPI_Type_commit(&t1_type));
  int *recvbuf = malloc(262145 * sizeof(int)), *sendbuf = malloc(262145 * sizeof(int));
  MPI_Request request;
  if (rank == 0) for (int i = 0; i < 262145; i++) sendbuf[i] = 0;
  check("MPI_Bcast", MPI_Ibcast(rank == 0 ? sendbuf : recvbuf, rank == 0 ? 262145 : 1, rank == 0 ? MPI_INT : t1_type, 0, MPI_COMM_WORLD, &request));
  check("MPI_Bcast", MPI_Wait(&request, MPI_STATUS_IGNORE));
  free(recvbuf); free(sendbuf);
  check("MPI_Type_free", MPI_Type_free(&t1_type));
  return MPI_Finalize();
}
