/* wrong-result in MPI_Put: wrong data, on 2 ranks with MPICH 4.0.2.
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
  if (size != 2) fprintf(stderr, "run on 2 ranks, not %d\n", size), MPI_Abort(MPI_COMM_WORLD, 77);
  MPI_Win w1_win;
  int *w1_base;
  MPI_Win_allocate(sizeof(int), sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, &w1_base, &w1_win);
  int sendbuf[1];
  sendbuf[0] = 0;
  w1_base[0] = 90;
  MPI_Win_fence(0, w1_win);
  MPI_Put(sendbuf, 1, MPI_INT, rank, 0, 1, MPI_INT, w1_win);
  MPI_Win_fence(0, w1_win);
  if (w1_base[0] != 0) fail("MPI_Put", 0, 0, w1_base[0]);
  MPI_Win_free(&w1_win);
  return MPI_Finalize();
}
