/* wrong-result in MPI_Get_accumulate: wrong MPI_BAND result, on 2 ranks with Open MPI 4.1.4.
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
  MPI_Type_contiguous(1, MPI_INT, &t_type);
  MPI_Type_commit(&t_type);
  MPI_Win w_win;
  int *w_base = malloc(4 * sizeof(int));
  MPI_Win_create(w_base, 4 * sizeof(int), sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, &w_win);
  int *sendbuf = malloc(sizeof(int)), *recvbuf = malloc(sizeof(int));
  sendbuf[0] = 0;
  recvbuf[0] = 90;
  w_base[0] = 0;
  MPI_Win_fence(0, w_win);
  MPI_Get_accumulate(sendbuf, 1, t_type, recvbuf, 1, t_type, rank ? 0 : 1, 0, 1, MPI_INT, MPI_BAND, w_win);
  MPI_Win_fence(0, w_win);
  if (recvbuf[0] != 0) fail("MPI_Get_accumulate", 0, 0, recvbuf[0]);
  {
    int want = 0;
    for (int r = 0; r < size; r++) if ((r ? 0 : 1) == rank) want &= 0;
    if (w_base[0] != want) fail("MPI_Get_accumulate", 0, want, w_base[0]);
  }
  free(sendbuf); free(recvbuf);
  MPI_Win_free(&w_win);
  free(w_base);
  MPI_Type_free(&t_type);
  return MPI_Finalize();
}
