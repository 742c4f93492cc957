/* mpi-error in MPI_Allgatherv: Other MPI error, on 2 ranks with MPICH 4.0.2.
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
  int recvcounts[size], recvdispls[size], recvtotal = 0;
  for (int p = 0; p < size; p++) {
    recvcounts[p] = 0;
    recvdispls[p] = recvtotal;
    recvtotal += recvcounts[p];
  }
  int *recvbuf = malloc(recvtotal * sizeof(int));
  MPI_Request request;
  check("MPI_Allgatherv", MPI_Iallgatherv(NULL, 0, MPI_INT, recvtotal != 0 ? recvbuf : NULL, recvcounts, recvdispls, MPI_INT, MPI_COMM_WORLD, &request));
  check("MPI_Allgatherv", MPI_Wait(&request, MPI_STATUS_IGNORE));
  free(recvbuf);
  return MPI_Finalize();
}
