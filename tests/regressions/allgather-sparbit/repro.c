/* wrong-result in MPI_Allgather: wrong data, on 2 ranks with Open MPI 5.0.11.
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
  int recvbuf[size];
  for (int p = 0; p < size; p++) recvbuf[p] = 90;
  recvbuf[rank] = 0;
  MPI_Allgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, recvbuf, 1, MPI_INT, MPI_COMM_WORLD);
  for (int p = 0; p < size; p++) if (recvbuf[p] != 0) fail("MPI_Allgather", p, 0, recvbuf[p]);
  return MPI_Finalize();
}
