/* mpi-error in MPI_Win_create: MPI_ERR_WIN, on 1 rank with Open MPI 4.1.4.
   Exits 0 on a correct MPI. run.sh has the settings. */
#include <mpi.h>
#include <stdio.h>

static int rank, size;

static void check(const char *what, int code) {
  if (code == MPI_SUCCESS) return;
  fprintf(stderr, "rank %d: %s: expected MPI_SUCCESS, got error %d\n", rank, what, code);
  MPI_Abort(MPI_COMM_WORLD, 1);
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  if (size != 1) fprintf(stderr, "run on 1 rank, not %d\n", size), MPI_Abort(MPI_COMM_WORLD, 77);
  MPI_Win w2_win;
  int w2_base[1];
  check("MPI_Win_create", MPI_Win_create(w2_base, sizeof(int), sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, &w2_win));
  MPI_Win_free(&w2_win);
  return MPI_Finalize();
}
