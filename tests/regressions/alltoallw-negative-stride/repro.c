/* wrong-result in MPI_Alltoallw: wrong data, on 1 rank with Open MPI 4.1.4.
   Exits 0 on a correct MPI. run.sh has the settings. */
#include <mpi.h>
#include <stdio.h>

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
  MPI_Datatype t1_type;
  MPI_Type_vector(2, 1, -1, MPI_CHAR, &t1_type);
  MPI_Type_commit(&t1_type);
  int sendcounts[size], senddispls[size], sendtotal = 0;
  MPI_Datatype sendtypes[size];
  for (int p = 0; p < size; p++) {
    sendcounts[p] = 1;
    senddispls[p] = sendtotal * 2;
    sendtotal += sendcounts[p];
    sendtypes[p] = t1_type;
  }
  char sendbuf[sendtotal * 2 + 1];
  int recvcounts[size], recvdispls[size], recvtotal = 0;
  MPI_Datatype recvtypes[size];
  for (int p = 0; p < size; p++) {
    recvcounts[p] = 1;
    recvdispls[p] = recvtotal * 2;
    recvtotal += recvcounts[p];
    recvtypes[p] = t1_type;
  }
  char recvbuf[recvtotal * 2 + 1];
  for (int p = 0; p < size; p++)
    for (int i = 0; i < sendcounts[p] * 2; i++)
      sendbuf[senddispls[p] + 1 + i / 2 * 2 + i % 2 * -1] = 1;
  for (int p = 0; p < size; p++)
    for (int i = 0; i < recvcounts[p] * 2; i++)
      recvbuf[recvdispls[p] + 1 + i / 2 * 2 + i % 2 * -1] = 90;
  MPI_Alltoallw(sendbuf + 1, sendcounts, senddispls, sendtypes, recvbuf + 1, recvcounts, recvdispls, recvtypes, MPI_COMM_WORLD);
  for (int p = 0; p < size; p++)
    for (int i = 0; i < recvcounts[p] * 2; i++)
      if (recvbuf[recvdispls[p] + 1 + i / 2 * 2 + i % 2 * -1] != 1) fail("MPI_Alltoallw", recvdispls[p] + 1 + i / 2 * 2 + i % 2 * -1, 1, recvbuf[recvdispls[p] + 1 + i / 2 * 2 + i % 2 * -1]);
  MPI_Type_free(&t1_type);
  return MPI_Finalize();
}
