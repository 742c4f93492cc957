/* hang in MPI_Win_wait: no progress, on 1 rank with Open MPI 4.1.4.
   Exits 0 on a correct MPI. run.sh has the settings. */
#include <mpi.h>
#include <stdio.h>

static int rank, size;

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  if (size != 1) fprintf(stderr, "run on 1 rank, not %d\n", size), MPI_Abort(MPI_COMM_WORLD, 77);
  MPI_Win w1_win;
  int *w1_base;
  MPI_Win_allocate(sizeof(int), sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, &w1_base, &w1_win);
  for (int iter = 0; iter < 2; iter++) {
    MPI_Group all;
    MPI_Win_get_group(w1_win, &all);
    MPI_Win_post(all, MPI_MODE_NOCHECK, w1_win);
    MPI_Group_free(&all);
    MPI_Group all2;
    MPI_Win_get_group(w1_win, &all2);
    MPI_Win_start(all2, MPI_MODE_NOCHECK, w1_win);
    MPI_Group_free(&all2);
    MPI_Win_complete(w1_win);
    MPI_Win_wait(w1_win);
  }
  MPI_Win_free(&w1_win);
  return MPI_Finalize();
}
