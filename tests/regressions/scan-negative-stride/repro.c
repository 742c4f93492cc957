/* asan in MPI_Scan: heap-buffer-overflow, on 1 rank with Open MPI 4.1.4.
   Exits 0 on a correct MPI. run.sh has the settings. */
#include <mpi.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

static int rank, size;

static void fail(const char *what, int i, long double want, long double got) {
  fprintf(stderr, "rank %d: %s: element %d: expected %.20Lg, got %.20Lg\n", rank, what, i, want, got);
  MPI_Abort(MPI_COMM_WORLD, 1);
}

static void add(void *in, void *inout, int *len, MPI_Datatype *type) {
  int8_t *a = in, *b = inout;
  for (int i = 0; i < 2 * *len; i++) {
    int k = i / 2 * 2 + 2 + i % 2 * -1;
    b[k] += a[k];
  }
  (void)type;
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  if (size != 1) fprintf(stderr, "run on 1 rank, not %d\n", size), MPI_Abort(MPI_COMM_WORLD, 77);
  MPI_Datatype t1_type;
  MPI_Type_vector(2, 1, -1, MPI_INT8_T, &t1_type);
  MPI_Type_commit(&t1_type);
  MPI_Datatype t2_type;
  int lengths[1] = {1}, starts[1] = {1};
  MPI_Type_indexed(1, lengths, starts, t1_type, &t2_type);
  MPI_Type_commit(&t2_type);
  int8_t *sendbuf = malloc(3 * sizeof(int8_t)), *recvbuf = malloc(3 * sizeof(int8_t));
  MPI_Op op;
  MPI_Op_create(add, 1, &op);
  for (int i = 0; i < 2; i++) sendbuf[i / 2 * 2 + 2 + i % 2 * -1] = 0;
  for (int i = 0; i < 2; i++) recvbuf[i / 2 * 2 + 2 + i % 2 * -1] = 90;
  MPI_Scan(sendbuf, recvbuf, 1, t2_type, op, MPI_COMM_WORLD);
  for (int i = 0; i < 2; i++) {
    int8_t want = 0;
    for (int r = 0; r < rank + 1; r++) want += 0;
    if (recvbuf[i / 2 * 2 + 2 + i % 2 * -1] != want) fail("MPI_Scan", i / 2 * 2 + 2 + i % 2 * -1, want, recvbuf[i / 2 * 2 + 2 + i % 2 * -1]);
  }
  free(sendbuf); free(recvbuf);
  MPI_Op_free(&op);
  MPI_Type_free(&t2_type);
  MPI_Type_free(&t1_type);
  return MPI_Finalize();
}
