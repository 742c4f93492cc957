/* wrong-result in MPI_Reduce_scatter: wrong user operation result, on 2 ranks with MPICH 5.0.2.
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
    int k = i * 2;
    b[k] += a[k];
  }
  (void)type;
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  if (size != 2) fprintf(stderr, "run on 2 ranks, not %d\n", size), MPI_Abort(MPI_COMM_WORLD, 77);
  MPI_Datatype t_type;
  MPI_Type_create_resized(MPI_INT, 0, 8, &t_type);
  MPI_Type_commit(&t_type);
  int recvcounts[size], total = 0;
  for (int p = 0; p < size; p++) {
    recvcounts[p] = 1;
    total += recvcounts[p];
  }
  int *sendbuf = malloc(total * 2 * sizeof(int)), recvbuf[2];
  MPI_Op op;
  MPI_Op_create(add, 1, &op);
  MPI_Request request;
  for (int i = 0; i < total; i++) sendbuf[i * 2] = 22;
  recvbuf[0] = 90;
  MPI_Ireduce_scatter(sendbuf, recvbuf, recvcounts, t_type, op, MPI_COMM_WORLD, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  if (recvbuf[0] != 44) fail("MPI_Reduce_scatter", 0, 44, recvbuf[0]);
  free(sendbuf);
  MPI_Op_free(&op);
  MPI_Type_free(&t_type);
  return MPI_Finalize();
}
