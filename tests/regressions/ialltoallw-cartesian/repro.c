/* asan in MPI_Alltoallw: heap-buffer-overflow, on 1 rank with Open MPI 4.1.4.
   Exits 0 on a correct MPI. run.sh has the settings. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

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
  MPI_Comm c1_comm;
  int dims[1] = {size}, periods[1] = {0};
  MPI_Cart_create(MPI_COMM_WORLD, 1, dims, periods, 0, &c1_comm);
  int sendcounts[size], senddispls[size], sendtotal = 0;
  /* MPI may read `size` types of each array. The two spare ones are no valid handles. */
  MPI_Datatype sendtypes[size + 2];
  memset(sendtypes, 0x7f, sizeof sendtypes);
  for (int p = 0; p < size; p++) {
    sendcounts[p] = 1;
    senddispls[p] = sendtotal * 4;
    sendtotal += sendcounts[p];
    sendtypes[p] = MPI_INT;
  }
  int *sendbuf = malloc(sendtotal * sizeof(int)), recvcounts[size], recvdispls[size];
  int recvtotal = 0;
  MPI_Datatype recvtypes[size + 2];
  memset(recvtypes, 0x7f, sizeof recvtypes);
  for (int p = 0; p < size; p++) {
    recvcounts[p] = 1;
    recvdispls[p] = recvtotal * 4;
    recvtotal += recvcounts[p];
    recvtypes[p] = MPI_INT;
  }
  int *recvbuf = malloc(recvtotal * sizeof(int));
  MPI_Request request;
  for (int p = 0; p < size; p++)
    for (int i = 0; i < sendcounts[p]; i++) sendbuf[senddispls[p] / 4 + i] = 0;
  for (int p = 0; p < size; p++)
    for (int i = 0; i < recvcounts[p]; i++) recvbuf[recvdispls[p] / 4 + i] = 90;
  MPI_Ialltoallw(sendbuf, sendcounts, senddispls, sendtypes, recvbuf, recvcounts, recvdispls, recvtypes, c1_comm, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  for (int p = 0; p < size; p++)
    for (int i = 0; i < recvcounts[p]; i++)
      if (recvbuf[recvdispls[p] / 4 + i] != 0) fail("MPI_Alltoallw", recvdispls[p] / 4 + i, 0, recvbuf[recvdispls[p] / 4 + i]);
  free(sendbuf); free(recvbuf);
  MPI_Comm_free(&c1_comm);
  return MPI_Finalize();
}
