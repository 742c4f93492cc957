/* wrong-result in MPI_Recv: wrong status, on 1 rank with MPICH 4.0.2.
   Exits 0 on a correct MPI. run.sh has the settings. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

static int rank, size;

static void fail(const char *what, int i, long double want, long double got) {
  fprintf(stderr, "rank %d: %s: element %d: expected %.20Lg, got %.20Lg\n", rank, what, i, want, got);
  MPI_Abort(MPI_COMM_WORLD, 1);
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  if (size != 1) fprintf(stderr, "run on 1 rank, not %d\n", size), MPI_Abort(MPI_COMM_WORLD, 77);
  int *recvbuf = malloc(0 * sizeof(int)), arrived;
  MPI_Status status[1];
  MPI_Request request;
  MPI_Irecv(recvbuf, 0, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_WORLD, &request);
  MPI_Wait(&request, status);
  if (status[0].MPI_SOURCE != MPI_PROC_NULL) fail("MPI_Recv", 0, MPI_PROC_NULL, status[0].MPI_SOURCE);
  if (status[0].MPI_TAG != MPI_ANY_TAG) fail("MPI_Recv", 0, MPI_ANY_TAG, status[0].MPI_TAG);
  MPI_Get_count(status, MPI_INT, &arrived);
  if (arrived != 0) fail("MPI_Recv", 0, 0, arrived);
  free(recvbuf);
  return MPI_Finalize();
}
