/* wrong-result in MPI_Gather: wrong data, on 2 ranks with MPICH 5.0.2.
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
  MPI_Datatype t1_type;
  int lengths[1];
  lengths[0] = 0;
  int starts[1];
  starts[0] = 0;
  MPI_Type_indexed(1, lengths, starts, MPI_INT, &t1_type);
  MPI_Type_commit(&t1_type);
  int *sendbuf = malloc(0 * sizeof(int)), *recvbuf = malloc(0 * sizeof(int));
  MPI_Gather(sendbuf, 1, t1_type, recvbuf, 0, MPI_INT, 0, MPI_COMM_WORLD);
  free(sendbuf); free(recvbuf);
  int sendbuf2[1], recvbuf2[size];
  sendbuf2[0] = 0;
  for (int p = 0; p < size; p++) recvbuf2[p] = 90;
  MPI_Gather(sendbuf2, 1, MPI_INT, recvbuf2, 1, MPI_INT, 0, MPI_COMM_WORLD);
  if (rank == 0)
    for (int p = 0; p < size; p++) if (recvbuf2[p] != 0) fail("MPI_Gather", p, 0, recvbuf2[p]);
  MPI_Type_free(&t1_type);
  return MPI_Finalize();
}
