/* asan in MPI_Get_accumulate: heap-buffer-overflow, on 2 ranks with Open MPI 4.1.4.
   Exits 0 on a correct MPI. run.sh has the settings. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

static int rank, size;

struct long_double_int { long double value; int where; };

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
  struct long_double_int *w1_base = malloc(2 * sizeof(struct long_double_int));
  MPI_Win_create(w1_base, 2 * sizeof(struct long_double_int), sizeof(struct long_double_int), MPI_INFO_NULL, MPI_COMM_WORLD, &w1_win);
  struct long_double_int *sendbuf = malloc(2 * sizeof(struct long_double_int));
  struct long_double_int *recvbuf = malloc(2 * sizeof(struct long_double_int));
  for (int i = 0; i < 2; i++) sendbuf[i].value = 0;
  for (int i = 0; i < 2; i++) sendbuf[i].where = rank;
  for (int i = 0; i < 2; i++) recvbuf[i].value = 90;
  for (int i = 0; i < 2; i++) recvbuf[i].where = 90;
  for (int i = 0; i < 2; i++) w1_base[i].value = 0;
  for (int i = 0; i < 2; i++) w1_base[i].where = size;
  MPI_Win_fence(0, w1_win);
  MPI_Get_accumulate(sendbuf, 2, MPI_LONG_DOUBLE_INT, recvbuf, 2, MPI_LONG_DOUBLE_INT, 0, 0, 2, MPI_LONG_DOUBLE_INT, MPI_MAXLOC, w1_win);
  MPI_Win_fence(0, w1_win);
  for (int i = 0; i < 2; i++) {
    long double want = 0;
    for (int r = 0; r < size; r++) if (0 == rank) if (want < 0) want = 0;
    if (w1_base[i].value != want) fail("MPI_Get_accumulate", i, want, w1_base[i].value);
  }
  for (int i = 0; i < 2; i++) {
    long double want = 0;
    for (int r = 0; r < size; r++) if (0 == rank) if (want < 0) want = 0;
    int where = size;
    for (int r = 0; r < size; r++) if (0 == rank && 0 == want) if (where > r) where = r;
    if (w1_base[i].where != where) fail("MPI_Get_accumulate", i, where, w1_base[i].where);
  }
  free(sendbuf); free(recvbuf);
  MPI_Win_free(&w1_win);
  free(w1_base);
  return MPI_Finalize();
}
