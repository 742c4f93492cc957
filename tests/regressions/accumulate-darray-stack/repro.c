/* asan in MPI_Accumulate: stack-buffer-overflow, on 2 ranks with Open MPI 4.1.4.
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
  MPI_Datatype t_type;
  int sizes[1] = {4}, spread[1] = {MPI_DISTRIBUTE_CYCLIC};
  int blocks[1] = {MPI_DISTRIBUTE_DFLT_DARG}, grid[1] = {2};
  MPI_Type_create_darray(2, 0, 1, sizes, spread, blocks, grid, MPI_ORDER_C, MPI_INT, &t_type);
  MPI_Type_commit(&t_type);
  MPI_Win w_win;
  int *w_base = malloc(66 * sizeof(int));
  MPI_Win_create(w_base, 66 * sizeof(int), sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, &w_win);
  int *sendbuf = malloc(132 * sizeof(int));
  for (int i = 0; i < 66; i++) sendbuf[i / 2 * 4 + i % 2 * 2] = 0;
  for (int i = 0; i < 66; i++) w_base[i] = 0;
  MPI_Win_fence(0, w_win);
  MPI_Accumulate(sendbuf, 33, t_type, 0, 0, 66, MPI_INT, MPI_SUM, w_win);
  MPI_Win_fence(0, w_win);
  for (int i = 0; i < 66; i++) {
    int want = 0;
    for (int r = 0; r < size; r++) if (0 == rank) want += 0;
    if (w_base[i] != want) fail("MPI_Accumulate", i, want, w_base[i]);
  }
  free(sendbuf);
  MPI_Win_free(&w_win);
  free(w_base);
  MPI_Type_free(&t_type);
  return MPI_Finalize();
}
