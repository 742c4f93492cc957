/* crash in MPI_Reduce: SIGSEGV, on 2 ranks with MPICH 4.0.2.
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
  int *sendbuf = malloc(513 * sizeof(int)), *recvbuf = malloc(513 * sizeof(int));
  for (int i = 0; i < 513; i++) sendbuf[i] = 0;
  for (int i = 0; i < 513; i++) recvbuf[i] = 90;
  if (rank == 1) for (int i = 0; i < 513; i++) recvbuf[i] = 0;
  MPI_Reduce(rank == 1 ? MPI_IN_PLACE : sendbuf, recvbuf, 513, MPI_INT, MPI_SUM, 1, MPI_COMM_WORLD);
  if (rank == 1)
    for (int i = 0; i < 513; i++) if (recvbuf[i] != 0) fail("MPI_Reduce", i, 0, recvbuf[i]);
  free(sendbuf); free(recvbuf);
  return MPI_Finalize();
}
