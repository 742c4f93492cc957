/* mpi-error in MPI_Allreduce: assertion in reduce_intra_smp.c, on 2 ranks with MVAPICH 4.1.
   Exits 0 on a correct MPI. run.sh has the settings. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

static int rank, size;

static void check(const char *what, int code) {
  if (code == MPI_SUCCESS) return;
  fprintf(stderr, "rank %d: %s: expected MPI_SUCCESS, got error %d\n", rank, what, code);
  MPI_Abort(MPI_COMM_WORLD, 1);
}

/* Associative, but not commutative. */
static void add_or_subtract(void *in, void *inout, int *len, MPI_Datatype *type) {
  int *a = in, *b = inout;
  for (int i = 0; i < *len; i++) {
    int k = i;
    b[k] = a[k] % 2 ? a[k] - b[k] : a[k] + b[k];
  }
  (void)type;
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  if (size != 2) fprintf(stderr, "run on 2 ranks, not %d\n", size), MPI_Abort(MPI_COMM_WORLD, 77);
  int *sendbuf = malloc(0 * sizeof(int)), *recvbuf = malloc(0 * sizeof(int));
  MPI_Op op;
  MPI_Op_create(add_or_subtract, 0, &op);
  check("MPI_Allreduce", MPI_Allreduce(sendbuf, recvbuf, 0, MPI_INT, op, MPI_COMM_WORLD));
  free(sendbuf); free(recvbuf);
  MPI_Op_free(&op);
  return MPI_Finalize();
}
