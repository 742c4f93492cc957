/* wrong-result in MPI_Get_accumulate: wrong MPI_SUM result, on 2 ranks with Open MPI 4.1.4.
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
  long *w1_base = malloc(513 * sizeof(long));
  MPI_Win_create(w1_base, 513 * sizeof(long), sizeof(long), MPI_INFO_NULL, MPI_COMM_WORLD, &w1_win);
  long *sendbuf = malloc(513 * sizeof(long)), *recvbuf = malloc(513 * sizeof(long));
  for (int i = 0; i < 513; i++) sendbuf[i] = 0;
  for (int i = 0; i < 513; i++) recvbuf[i] = 90;
  for (int i = 0; i < 513; i++) w1_base[i] = 0;
  MPI_Win_fence(0, w1_win);
  MPI_Get_accumulate(sendbuf, 513, MPI_LONG, recvbuf, 513, MPI_LONG, (rank + 1) % size, 0, 513, MPI_LONG, MPI_SUM, w1_win);
  MPI_Win_fence(0, w1_win);
  for (int i = 0; i < 513; i++)
    if (recvbuf[i] != 0) fail("MPI_Get_accumulate", i, 0, recvbuf[i]);
  for (int i = 0; i < 513; i++) {
    long want = 0;
    for (int r = 0; r < size; r++) if ((r + 1) % size == rank) want += 0;
    if (w1_base[i] != want) fail("MPI_Get_accumulate", i, want, w1_base[i]);
  }
  free(sendbuf); free(recvbuf);
  MPI_Win_free(&w1_win);
  free(w1_base);
  return MPI_Finalize();
}
