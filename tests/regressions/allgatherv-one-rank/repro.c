/* wrong-result in MPI_Allgatherv: wrong data, on 1 rank with MPICH 4.0.2.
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
  int sendbuf[1], recvcounts[size], recvdispls[size], recvtotal = 0;
  for (int p = 0; p < size; p++) {
    recvcounts[p] = 1;
    recvdispls[p] = 1;
    if (recvtotal < 1 + recvcounts[p]) recvtotal = 1 + recvcounts[p];
  }
  int *recvbuf = malloc(recvtotal * sizeof(int));
  if (!recvbuf) fputs("the case needs more memory\n", stderr), MPI_Abort(MPI_COMM_WORLD, 77);
  sendbuf[0] = 1;
  for (int p = 0; p < size; p++)
    for (int i = 0; i < recvcounts[p]; i++) recvbuf[recvdispls[p] + i] = 90;
  MPI_Allgatherv(sendbuf, 1, MPI_INT, recvbuf, recvcounts, recvdispls, MPI_INT, MPI_COMM_WORLD);
  for (int p = 0; p < size; p++)
    for (int i = 0; i < recvcounts[p]; i++)
      if (recvbuf[recvdispls[p] + i] != 1) fail("MPI_Allgatherv", recvdispls[p] + i, 1, recvbuf[recvdispls[p] + i]);
  free(recvbuf);
  return MPI_Finalize();
}
