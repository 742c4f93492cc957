/* wrong-result in MPI_Fetch_and_op: wrong MPI_MIN result, on 2 ranks with Open MPI 4.1.4.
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
  unsigned w1_base[1];
  MPI_Win_create(w1_base, sizeof(unsigned), sizeof(unsigned), MPI_INFO_NULL, MPI_COMM_WORLD, &w1_win);
  unsigned sendbuf[1], recvbuf[1];
  sendbuf[0] = 0;
  recvbuf[0] = 90;
  w1_base[0] = 2147483648LL;
  MPI_Win_fence(0, w1_win);
  MPI_Fetch_and_op(sendbuf, recvbuf, MPI_UNSIGNED, (rank + size - 1) % size, 0, MPI_MIN, w1_win);
  MPI_Win_fence(0, w1_win);
  if (recvbuf[0] != 2147483648LL) fail("MPI_Fetch_and_op", 0, 2147483648LL, recvbuf[0]);
  {
    unsigned want = 2147483648LL;
    for (int r = 0; r < size; r++)
      if ((r + size - 1) % size == rank) if (want > (unsigned)0) want = 0;
    if (w1_base[0] != want) fail("MPI_Fetch_and_op", 0, want, w1_base[0]);
  }
  MPI_Win_free(&w1_win);
  return MPI_Finalize();
}
