/* hang in MPI_Win_complete: no progress, on 1 rank with MPICH 4.0.2.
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
  int sendbuf[1], compare[1], recvbuf[1], sendbuf2[1], compare2[1], recvbuf2[1];
  for (int iter = 0; iter < 2; iter++) {
    sendbuf[0] = 0;
    compare[0] = 0;
    w1_base[0] = 0;
    MPI_Group group;
    MPI_Comm_group(MPI_COMM_WORLD, &group);
    MPI_Win_post(group, 0, w1_win);
    MPI_Win_start(group, 0, w1_win);
    MPI_Compare_and_swap(sendbuf, compare, recvbuf, MPI_INT, rank, 0, w1_win);
    MPI_Win_complete(w1_win);
    MPI_Win_wait(w1_win);
    MPI_Group_free(&group);
    sendbuf2[0] = 0;
    compare2[0] = 0;
    w1_base[0] = 0;
    MPI_Win_fence(0, w1_win);
    MPI_Compare_and_swap(sendbuf2, compare2, recvbuf2, MPI_INT, rank, 0, w1_win);
    MPI_Win_fence(MPI_MODE_NOSUCCEED, w1_win);
  }
  MPI_Win_free(&w1_win);
  return MPI_Finalize();
}
