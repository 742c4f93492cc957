/* asan in MPI_Scan: heap-use-after-free, on 2 ranks with Open MPI 4.1.4.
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
  MPI_Comm c1_comm;
  MPI_Comm_dup(MPI_COMM_WORLD, &c1_comm);
  int *sendbuf = malloc(sizeof(int)), *recvbuf = malloc(sizeof(int));
  MPI_Request request;
  sendbuf[0] = 0;
  recvbuf[0] = 90;
  MPI_Iscan(sendbuf, recvbuf, 1, MPI_INT, MPI_SUM, c1_comm, &request);
  MPI_Comm_free(&c1_comm);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  {
    int want = 0;
    for (int r = 0; r < rank + 1; r++) want += 0;
    if (recvbuf[0] != want) fail("MPI_Scan", 0, want, recvbuf[0]);
  }
  free(sendbuf); free(recvbuf);
  return MPI_Finalize();
}
