/* wrong-result in MPI_Get_accumulate: wrong MPI_LOR result, on 2 ranks with Open MPI 5.0.11.
   Exits 0 on a correct MPI. run.sh has the settings. */
#include <mpi.h>
#include <stdio.h>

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
  int w1_base[1];
  MPI_Win_create(w1_base, sizeof(int), sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, &w1_win);
  int sendbuf[1], recvbuf[1];
  sendbuf[0] = 0;
  recvbuf[0] = 90;
  w1_base[0] = 1;
  MPI_Win_fence(0, w1_win);
  MPI_Get_accumulate(sendbuf, 1, MPI_INT, recvbuf, 1, MPI_INT, (rank + 1) % size, 0, 1, MPI_INT, MPI_LOR, w1_win);
  MPI_Win_fence(0, w1_win);
  if (recvbuf[0] != 1) fail("MPI_Get_accumulate", 0, 1, recvbuf[0]);
  {
    int want = 1;
    for (int r = 0; r < size; r++) if ((r + 1) % size == rank) if (0) want = 1;
    if (!w1_base[0] != !want) fail("MPI_Get_accumulate", 0, want, w1_base[0]);
  }
  MPI_Win_free(&w1_win);
  return MPI_Finalize();
}
