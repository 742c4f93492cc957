/* hang in MPI_Win_allocate: no progress, on 2 ranks with Open MPI 4.1.4.
   Exits 0 on a correct MPI. run.sh has the settings. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

static int rank, size;

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  if (size != 2) fprintf(stderr, "run on 2 ranks, not %d\n", size), MPI_Abort(MPI_COMM_WORLD, 77);
  int recvcounts[size], recvdispls[size], recvtotal = 0;
  for (int p = 0; p < size; p++) {
    recvcounts[p] = p + rank == 0;
    recvdispls[p] = recvtotal;
    recvtotal += recvcounts[p];
  }
  int *recvbuf = malloc(recvtotal * sizeof(int));
  MPI_Request request;
  for (int p = 0; p < size; p++)
    for (int i = 0; i < recvcounts[p]; i++) recvbuf[recvdispls[p] + i] = 0;
  MPI_Ialltoallv(MPI_IN_PLACE, recvcounts, recvdispls, MPI_INT, recvbuf, recvcounts, recvdispls, MPI_INT, MPI_COMM_WORLD, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  free(recvbuf);
  MPI_Win w1_win;
  int *w1_base;
  MPI_Win_allocate(sizeof(int), sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, &w1_base, &w1_win);
  MPI_Win_free(&w1_win);
  return MPI_Finalize();
}
