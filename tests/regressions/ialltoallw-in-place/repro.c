/* wrong-result in MPI_Alltoallw: wrong data, on 2 ranks with MPICH 4.0.2.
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
  int recvcounts[size], recvdispls[size], recvtotal = 0;
  MPI_Datatype recvtypes[size];
  int recvones[size];
  for (int p = 0; p < size; p++) {
    recvcounts[p] = p + rank;
    recvdispls[p] = recvtotal * 4;
    recvtotal += recvcounts[p];
    recvones[p] = 1;
    MPI_Type_contiguous(recvcounts[p], MPI_INT, recvtypes + p);
    MPI_Type_commit(recvtypes + p);
  }
  int *recvbuf = malloc(recvtotal * sizeof(int));
  MPI_Request request;
  for (int p = 0; p < size; p++)
    for (int i = 0; i < recvcounts[p]; i++) recvbuf[recvdispls[p] / 4 + i] = rank;
  MPI_Ialltoallw(MPI_IN_PLACE, recvones, recvdispls, recvtypes, recvbuf, recvones, recvdispls, recvtypes, MPI_COMM_WORLD, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  for (int p = 0; p < size; p++)
    for (int i = 0; i < recvcounts[p]; i++)
      if (recvbuf[recvdispls[p] / 4 + i] != p) fail("MPI_Alltoallw", recvdispls[p] / 4 + i, p, recvbuf[recvdispls[p] / 4 + i]);
  for (int p = 0; p < size; p++) MPI_Type_free(recvtypes + p);
  free(recvbuf);
  return MPI_Finalize();
}
