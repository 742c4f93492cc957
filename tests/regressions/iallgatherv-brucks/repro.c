/* wrong-result in MPI_Allgatherv: wrong data, on 2 ranks with MPICH 5.0.2.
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
  if (size != 2) fprintf(stderr, "run on 2 ranks, not %d\n", size), MPI_Abort(MPI_COMM_WORLD, 77);
  int sendbuf[1], recvcounts[size], recvdispls[size], recvtotal = 0;
  for (int p = 0; p < size; p++) {
    recvcounts[p] = 1;
    recvdispls[p] = recvtotal;
    recvtotal = recvtotal + recvcounts[p] + 1;
  }
  int *recvbuf = malloc(recvtotal * sizeof(int));
  MPI_Request request;
  sendbuf[0] = 0;
  for (int p = 0; p < size; p++)
    for (int i = 0; i < recvcounts[p]; i++) recvbuf[recvdispls[p] + i] = 90;
  MPI_Iallgatherv(sendbuf, 1, MPI_INT, recvbuf, recvcounts, recvdispls, MPI_INT, MPI_COMM_WORLD, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  for (int p = 0; p < size; p++)
    for (int i = 0; i < recvcounts[p]; i++)
      if (recvbuf[recvdispls[p] + i] != 0) fail("MPI_Allgatherv", recvdispls[p] + i, 0, recvbuf[recvdispls[p] + i]);
  free(recvbuf);
  return MPI_Finalize();
}
