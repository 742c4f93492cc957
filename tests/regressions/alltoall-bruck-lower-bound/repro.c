/* asan in MPI_Alltoall: heap-buffer-overflow, on 2 ranks with Open MPI 4.1.4.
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
  MPI_Datatype t_type;
  int lengths[1] = {1}, starts[1] = {1};
  MPI_Type_indexed(1, lengths, starts, MPI_INT, &t_type);
  MPI_Type_commit(&t_type);
  int *sendbuf = malloc(size * sizeof(int)), *recvbuf = malloc((size + 1) * sizeof(int));
  for (int p = 0; p < size; p++) sendbuf[p] = 0;
  for (int p = 0; p < size; p++) recvbuf[p + 1] = 90;
  MPI_Alltoall(sendbuf, 1, MPI_INT, recvbuf, 1, t_type, MPI_COMM_WORLD);
  for (int p = 0; p < size; p++)
    if (recvbuf[p + 1] != 0) fail("MPI_Alltoall", p + 1, 0, recvbuf[p + 1]);
  free(sendbuf); free(recvbuf);
  MPI_Type_free(&t_type);
  return MPI_Finalize();
}
