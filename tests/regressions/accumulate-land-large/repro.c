/* wrong-result in MPI_Accumulate: wrong MPI_LAND result, on 2 ranks with Open MPI 4.1.4.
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
  unsigned long *w1_base = malloc(513 * sizeof(unsigned long));
  MPI_Win_create(w1_base, 513 * sizeof(unsigned long), sizeof(unsigned long), MPI_INFO_NULL, MPI_COMM_WORLD, &w1_win);
  unsigned long *sendbuf = malloc(513 * sizeof(unsigned long));
  for (int iter = 0; iter < 4; iter++) {
    for (int i = 0; i < 513; i++) sendbuf[i] = (rank + i + iter) % (2 * (size + 1)) != 0;
    for (int i = 0; i < 513; i++) w1_base[i] = 1;
    MPI_Win_fence(0, w1_win);
    MPI_Accumulate(sendbuf, 513, MPI_UNSIGNED_LONG, 0, 0, 513, MPI_UNSIGNED_LONG, MPI_LAND, w1_win);
    MPI_Win_fence(0, w1_win);
    for (int i = 0; i < 513; i++) {
      unsigned long want = 1;
      for (int r = 0; r < size; r++)
        if (0 == rank) if (!((r + i + iter) % (2 * (size + 1)) != 0)) want = 0;
      if (!w1_base[i] != !want) fail("MPI_Accumulate", i, want, w1_base[i]);
    }
  }
  free(sendbuf);
  MPI_Win_free(&w1_win);
  free(w1_base);
  return MPI_Finalize();
}
