/* mpi-error in MPI_Win_allocate: MPI_ERR_WIN, on 4 ranks with Open MPI 4.1.4.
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
  if (size != 4) fprintf(stderr, "run on 4 ranks, not %d\n", size), MPI_Abort(MPI_COMM_WORLD, 77);
  MPI_Comm strata_comm;
  MPI_Comm_split(MPI_COMM_WORLD, rank % 2, rank, &strata_comm);
  for (int iter = 0; iter < 1000; iter++) {
    MPI_Win fields_win;
    int *fields_base;
    check("MPI_Win_allocate", MPI_Win_allocate(sizeof(int), sizeof(int), MPI_INFO_NULL, strata_comm, &fields_base, &fields_win));
    MPI_Win_free(&fields_win);
  }
  MPI_Comm_free(&strata_comm);
  return MPI_Finalize();
}
