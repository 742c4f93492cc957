/* asan in MPI_Alltoall: heap-buffer-overflow, on 1 rank with MPICH 4.0.2.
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
  MPI_Datatype t1_type;
  int lengths[1] = {1}, starts[1] = {1};
  MPI_Type_indexed(1, lengths, starts, MPI_INT, &t1_type);
  MPI_Type_commit(&t1_type);
  int *recvbuf = malloc((size + 1) * sizeof(int));
  MPI_Request request;
  for (int p = 0; p < size; p++) recvbuf[p + 1] = 0;
  MPI_Ialltoall(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, recvbuf, 1, t1_type, MPI_COMM_WORLD, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  for (int p = 0; p < size; p++)
    if (recvbuf[p + 1] != 0) fail("MPI_Alltoall", p + 1, 0, recvbuf[p + 1]);
  free(recvbuf);
  MPI_Type_free(&t1_type);
  return MPI_Finalize();
}
