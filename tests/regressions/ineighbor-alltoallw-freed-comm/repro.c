/* asan in MPI_Neighbor_alltoallw: heap-use-after-free, on 1 rank with Open MPI 4.1.4.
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
  MPI_Comm c1_comm;
  int sources[1];
  sources[0] = ((rank - 1) % size + size) % size;
  int targets[1];
  targets[0] = (rank + 1) % size;
  MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, 1, sources, MPI_UNWEIGHTED, 1, targets, MPI_UNWEIGHTED, MPI_INFO_NULL, 0, &c1_comm);
  int sendcounts[1];
  MPI_Aint senddispls[1];
  int sendtotal = 0;
  MPI_Datatype sendtypes[1];
  int sendones[1];
  for (int p = 0; p < 1; p++) {
    sendcounts[p] = 0;
    senddispls[p] = sendtotal * 4;
    sendtotal += sendcounts[p];
    sendones[p] = 1;
    MPI_Type_contiguous(sendcounts[p], MPI_INT, sendtypes + p);
    MPI_Type_commit(sendtypes + p);
  }
  int *sendbuf = malloc(sendtotal * sizeof(int)), recvcounts[1];
  MPI_Aint recvdispls[1];
  int recvtotal = 0;
  MPI_Datatype recvtypes[1];
  int recvones[1];
  for (int p = 0; p < 1; p++) {
    recvcounts[p] = 0;
    recvdispls[p] = recvtotal * 4;
    recvtotal += recvcounts[p];
    recvones[p] = 1;
    MPI_Type_contiguous(recvcounts[p], MPI_INT, recvtypes + p);
    MPI_Type_commit(recvtypes + p);
  }
  int *recvbuf = malloc(recvtotal * sizeof(int));
  MPI_Request request;
  for (int i = 0; i < sendcounts[0]; i++) sendbuf[senddispls[0] / 4 + i] = 0;
  for (int i = 0; i < recvcounts[0]; i++) recvbuf[recvdispls[0] / 4 + i] = 90;
  MPI_Ineighbor_alltoallw(sendbuf, sendones, senddispls, sendtypes, recvbuf, recvones, recvdispls, recvtypes, c1_comm, &request);
  MPI_Comm_free(&c1_comm);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  for (int i = 0; i < recvcounts[0]; i++)
    if (recvbuf[recvdispls[0] / 4 + i] != 0) fail("MPI_Neighbor_alltoallw", recvdispls[0] / 4 + i, 0, recvbuf[recvdispls[0] / 4 + i]);
  for (int p = 0; p < 1; p++) MPI_Type_free(sendtypes + p);
  free(sendbuf);
  for (int p = 0; p < 1; p++) MPI_Type_free(recvtypes + p);
  free(recvbuf);
  return MPI_Finalize();
}
