/* wrong-result in MPI_Fetch_and_op: wrong MPI_SUM result, on 2 ranks with Open MPI 4.1.4.
   Exits 0 on a correct MPI. run.sh has the settings. */
#include <mpi.h>
#include <stdio.h>

static int rank, size;

struct float_complex { float re; float im; };

static void fail(const char *what, int i, long double want, long double got) {
  fprintf(stderr, "rank %d: %s: element %d: expected %.20Lg, got %.20Lg\n", rank, what, i, want, got);
  MPI_Abort(MPI_COMM_WORLD, 1);
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  if (size != 2) fprintf(stderr, "run on 2 ranks, not %d\n", size), MPI_Abort(MPI_COMM_WORLD, 77);
  for (int iter = 0; iter < 10; iter++) {
    MPI_Win w1_win;
    struct float_complex w1_base[1];
    MPI_Win_create(w1_base, sizeof(struct float_complex), sizeof(struct float_complex), MPI_INFO_NULL, MPI_COMM_WORLD, &w1_win);
    struct float_complex sendbuf[1], recvbuf[1];
    sendbuf[0].re = 1;
    sendbuf[0].im = -1;
    recvbuf[0].re = 90;
    recvbuf[0].im = 90;
    w1_base[0].re = 0;
    w1_base[0].im = 0;
    MPI_Win_fence(0, w1_win);
    MPI_Fetch_and_op(sendbuf, recvbuf, MPI_C_FLOAT_COMPLEX, 0, 0, MPI_SUM, w1_win);
    MPI_Win_fence(0, w1_win);
    {
      float want = 0;
      for (int r = 0; r < size; r++) if (0 == rank) want += 1;
      if (w1_base[0].re != want) fail("MPI_Fetch_and_op", 0, want, w1_base[0].re);
    }
    {
      float want = 0;
      for (int r = 0; r < size; r++) if (0 == rank) want += 1;
      if (w1_base[0].im != -want) fail("MPI_Fetch_and_op", 0, -want, w1_base[0].im);
    }
    MPI_Win_free(&w1_win);
  }
  return MPI_Finalize();
}
