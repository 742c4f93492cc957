/* wrong-result in MPI_Reduce: wrong MPI_MIN result, on 2 ranks with Open MPI 5.0.11.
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
  if (size != 2) fprintf(stderr, "run on 2 ranks, not %d\n", size), MPI_Abort(MPI_COMM_WORLD, 77);
  MPI_Offset sendbuf[1], recvbuf[1];
  sendbuf[0] = rank ? 0 : -1;
  recvbuf[0] = 90;
  MPI_Reduce(sendbuf, recvbuf, 1, MPI_OFFSET, MPI_MIN, 0, MPI_COMM_WORLD);
  if (rank == 0) if (recvbuf[0] != -1) fail("MPI_Reduce", 0, -1, recvbuf[0]);
  return MPI_Finalize();
}
