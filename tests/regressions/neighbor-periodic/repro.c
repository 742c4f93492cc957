/* wrong-result in MPI_Neighbor_alltoall: wrong data, on 1 rank with MPICH 4.0.2.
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
  MPI_Comm c2_comm;
  int dims[2];
  dims[0] = 1;
  dims[1] = 1;
  int periods[2];
  periods[0] = 1;
  periods[1] = 1;
  MPI_Cart_create(MPI_COMM_WORLD, 2, dims, periods, 0, &c2_comm);
  int neighbors[4];
  neighbors[0] = rank;
  neighbors[1] = rank;
  neighbors[2] = rank;
  neighbors[3] = rank;
  int sendbuf[4], recvbuf[4];
  for (int p = 0; p < 4; p++) sendbuf[p] = 100 * (rank + 1) + 10 * p;
  for (int p = 0; p < 4; p++) recvbuf[p] = 90;
  MPI_Neighbor_alltoall(sendbuf, 1, MPI_INT, recvbuf, 1, MPI_INT, c2_comm);
  for (int p = 0; p < 4; p++)
    if (recvbuf[p] != (neighbors[p] < 0 ? 90 : 100 * (neighbors[p] + 1) + 10 * (p ^ 1))) fail("MPI_Neighbor_alltoall", p, neighbors[p] < 0 ? 90 : 100 * (neighbors[p] + 1) + 10 * (p ^ 1), recvbuf[p]);
  MPI_Comm_free(&c2_comm);
  return MPI_Finalize();
}
