/* crash in MPI_Compare_and_swap: SIGSEGV, on 2 ranks with Open MPI 4.1.4.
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
  MPI_Win w1_win;
  MPI_Offset *w1_base;
  MPI_Win_allocate(sizeof(MPI_Offset), sizeof(MPI_Offset), MPI_INFO_NULL, MPI_COMM_WORLD, &w1_base, &w1_win);
  MPI_Offset *sendbuf = malloc(sizeof(MPI_Offset));
  MPI_Offset *compare = malloc(sizeof(MPI_Offset));
  MPI_Offset *recvbuf = malloc(sizeof(MPI_Offset));
  sendbuf[0] = 0;
  compare[0] = 0;
  recvbuf[0] = 90;
  w1_base[0] = 0;
  MPI_Win_fence(0, w1_win);
  MPI_Compare_and_swap(sendbuf, compare, recvbuf, MPI_OFFSET, rank, 0, w1_win);
  MPI_Win_fence(0, w1_win);
  if (recvbuf[0] != 0) fail("MPI_Compare_and_swap", 0, 0, recvbuf[0]);
  if (w1_base[0] != 0) fail("MPI_Compare_and_swap", 0, 0, w1_base[0]);
  free(sendbuf); free(compare); free(recvbuf);
  MPI_Win_free(&w1_win);
  return MPI_Finalize();
}
