/* wrong-result in MPI_Recv: wrong data, on 1 rank with MPICH 4.0.2.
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
  if (size != 1) fprintf(stderr, "run on 1 rank, not %d\n", size), MPI_Abort(MPI_COMM_WORLD, 77);
  MPI_Datatype t1_type;
  int sizes[2] = {2, 2}, spread[2] = {MPI_DISTRIBUTE_BLOCK, MPI_DISTRIBUTE_CYCLIC};
  int blocks[2] = {MPI_DISTRIBUTE_DFLT_DARG, 2}, grid[2] = {2, 1};
  MPI_Type_create_darray(2, 0, 2, sizes, spread, blocks, grid, MPI_ORDER_FORTRAN, MPI_INT, &t1_type);
  MPI_Type_commit(&t1_type);
  int recvbuf[4];
  MPI_Request request;
  int sendbuf[4];
  for (int i = 0; i < 2; i++) recvbuf[i / 2 * 4 + i % 2 * 2] = 90;
  for (int i = 0; i < 2; i++) sendbuf[i / 2 * 4 + i % 2 * 2] = 1;
  MPI_Irecv(recvbuf, 1, t1_type, (rank + size - 1) % size, 0, MPI_COMM_WORLD, &request);
  MPI_Send(sendbuf, 1, t1_type, (rank + 1) % size, 0, MPI_COMM_WORLD);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  for (int i = 0; i < 2; i++)
    if (recvbuf[i / 2 * 4 + i % 2 * 2] != 1) fail("MPI_Recv", i / 2 * 4 + i % 2 * 2, 1, recvbuf[i / 2 * 4 + i % 2 * 2]);
  MPI_Type_free(&t1_type);
  return MPI_Finalize();
}
