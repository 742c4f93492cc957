/* heap in MPI_Reduce: free(): invalid pointer, on 2 ranks with MVAPICH 4.1.
   Exits 0 on a correct MPI. run.sh has the settings. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

static int rank, size;

static void fail(const char *what, int i, long double want, long double got) {
  fprintf(stderr, "rank %d: %s: element %d: expected %.20Lg, got %.20Lg\n", rank, what, i, want, got);
  MPI_Abort(MPI_COMM_WORLD, 1);
}

static void add(void *in, void *inout, int *len, MPI_Datatype *type) {
  int *a = in, *b = inout;
  for (int i = 0; i < *len; i++) {
    int k = i + 1;
    b[k] += a[k];
  }
  (void)type;
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  if (size != 2) fprintf(stderr, "run on 2 ranks, not %d\n", size), MPI_Abort(MPI_COMM_WORLD, 77);
  MPI_Datatype t1_type;
  int lengths[1];
  lengths[0] = 1;
  int starts[1];
  starts[0] = 1;
  MPI_Type_indexed(1, lengths, starts, MPI_INT, &t1_type);
  MPI_Type_commit(&t1_type);
  int *sendbuf = malloc(2 * sizeof(int)), *recvbuf = malloc(2 * sizeof(int));
  MPI_Op op;
  MPI_Op_create(add, 1, &op);
  for (int iter = 0; iter < 10; iter++) {
    sendbuf[1] = 0;
    recvbuf[1] = 90;
    MPI_Reduce(sendbuf, recvbuf, 1, t1_type, op, size / 2, MPI_COMM_WORLD);
    if (rank == size / 2) if (recvbuf[1] != 0) fail("MPI_Reduce", 1, 0, recvbuf[1]);
  }
  free(sendbuf); free(recvbuf);
  MPI_Op_free(&op);
  MPI_Type_free(&t1_type);
  return MPI_Finalize();
}
