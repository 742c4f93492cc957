/* wrong-result in MPI_Reduce_scatter_block: wrong user operation result, on 2 ranks with MPICH 5.0.2.
   Exits 0 on a correct MPI. run.sh has the settings. */
#include <mpi.h>
#include <stdio.h>

static int rank, size;

static void fail(const char *what, int i, long double want, long double got) {
  fprintf(stderr, "rank %d: %s: element %d: expected %.20Lg, got %.20Lg\n", rank, what, i, want, got);
  MPI_Abort(MPI_COMM_WORLD, 1);
}

/* Associative, but not commutative. */
static void add_or_subtract(void *in, void *inout, int *len, MPI_Datatype *type) {
  int *a = in, *b = inout;
  for (int i = 0; i < *len; i++) {
    int k = i * 2;
    b[k] = a[k] % 2 ? a[k] - b[k] : a[k] + b[k];
  }
  (void)type;
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  if (size != 2) fprintf(stderr, "run on 2 ranks, not %d\n", size), MPI_Abort(MPI_COMM_WORLD, 77);
  MPI_Datatype t_type;
  int sizes[1] = {2}, spread[1] = {MPI_DISTRIBUTE_BLOCK};
  int blocks[1] = {MPI_DISTRIBUTE_DFLT_DARG}, grid[1] = {2};
  MPI_Type_create_darray(2, 0, 1, sizes, spread, blocks, grid, MPI_ORDER_C, MPI_INT, &t_type);
  MPI_Type_commit(&t_type);
  int sendbuf[size * 2], recvbuf[2];
  MPI_Op op;
  MPI_Op_create(add_or_subtract, 0, &op);
  for (int i = 0; i < size; i++) sendbuf[i * 2] = 22;
  recvbuf[0] = 90;
  MPI_Reduce_scatter_block(sendbuf, recvbuf, 1, t_type, op, MPI_COMM_WORLD);
  if (recvbuf[0] != 44) fail("MPI_Reduce_scatter_block", 0, 44, recvbuf[0]);
  MPI_Op_free(&op);
  MPI_Type_free(&t_type);
  return MPI_Finalize();
}
