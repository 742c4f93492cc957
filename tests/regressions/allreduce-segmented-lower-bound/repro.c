/* asan in MPI_Allreduce: heap-buffer-overflow, on 2 ranks with Open MPI 4.1.4.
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
  for (int i = 0; i < 2 * *len; i++) {
    int k = i / 2 * 3 + (i % 2 >= 1 ? i % 2 + 2 : i % 2 + 1);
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
  int lengths[2] = {1, 1}, starts[2] = {1, 3};
  MPI_Type_indexed(2, lengths, starts, MPI_INT, &t1_type);
  MPI_Type_commit(&t1_type);
  int *sendbuf = malloc(7 * sizeof(int)), *recvbuf = malloc(7 * sizeof(int));
  MPI_Op op;
  MPI_Op_create(add, 1, &op);
  for (int i = 0; i < 4; i++) sendbuf[i / 2 * 3 + (i % 2 >= 1 ? i % 2 + 2 : i % 2 + 1)] = 0;
  for (int i = 0; i < 4; i++) recvbuf[i / 2 * 3 + (i % 2 >= 1 ? i % 2 + 2 : i % 2 + 1)] = 90;
  MPI_Allreduce(sendbuf, recvbuf, 2, t1_type, op, MPI_COMM_WORLD);
  for (int i = 0; i < 4; i++)
    if (recvbuf[i / 2 * 3 + (i % 2 >= 1 ? i % 2 + 2 : i % 2 + 1)] != 0) fail("MPI_Allreduce", i / 2 * 3 + (i % 2 >= 1 ? i % 2 + 2 : i % 2 + 1), 0, recvbuf[i / 2 * 3 + (i % 2 >= 1 ? i % 2 + 2 : i % 2 + 1)]);
  free(sendbuf); free(recvbuf);
  MPI_Op_free(&op);
  MPI_Type_free(&t1_type);
  return MPI_Finalize();
}
