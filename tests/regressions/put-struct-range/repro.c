/* mpi-error in MPI_Put: MPI_ERR_RMA_RANGE, on 2 ranks with Open MPI 4.1.4.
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
  MPI_Datatype t2_type;
  int lengths[3] = {2, 1, 1};
  MPI_Aint offsets[3] = {576, 562, 16};
  MPI_Datatype types[3] = {MPI_2INT, MPI_SHORT, MPI_LONG_DOUBLE_INT};
  MPI_Type_create_struct(3, lengths, offsets, types, &t2_type);
  MPI_Type_commit(&t2_type);
  MPI_Win w1_win;
  unsigned char *w1_base = malloc(1168 * sizeof(unsigned char));
  MPI_Win_create(w1_base, 1168 * sizeof(unsigned char), sizeof(unsigned char), MPI_INFO_NULL, MPI_COMM_WORLD, &w1_win);
  unsigned char *sendbuf = malloc(1168 * sizeof(unsigned char));
  for (int i = 0; i < 100; i++)
    sendbuf[i / 50 * 576 + (i % 50 >= 18 ? i % 50 - 2 : i % 50 >= 16 ? i % 50 + 546 : i % 50 + 576)] = 0;
  for (int i = 0; i < 100; i++)
    w1_base[i / 50 * 576 + (i % 50 >= 18 ? i % 50 - 2 : i % 50 >= 16 ? i % 50 + 546 : i % 50 + 576)] = 90;
  MPI_Win_fence(0, w1_win);
  MPI_Put(sendbuf, 2, t2_type, rank, 0, 2, t2_type, w1_win);
  MPI_Win_fence(0, w1_win);
  for (int i = 0; i < 100; i++)
    if (w1_base[((i % 50 >= 18 && (((i % 50 - 18) % 32 >= 10 && (i % 50 - 18) % 32 < 16) || (i % 50 - 18) % 32 >= 20)) ? 0 : i) / 50 * 576 + (((i % 50 >= 18 && (((i % 50 - 18) % 32 >= 10 && (i % 50 - 18) % 32 < 16) || (i % 50 - 18) % 32 >= 20)) ? 0 : i) % 50 >= 18 ? ((i % 50 >= 18 && (((i % 50 - 18) % 32 >= 10 && (i % 50 - 18) % 32 < 16) || (i % 50 - 18) % 32 >= 20)) ? 0 : i) % 50 - 2 : ((i % 50 >= 18 && (((i % 50 - 18) % 32 >= 10 && (i % 50 - 18) % 32 < 16) || (i % 50 - 18) % 32 >= 20)) ? 0 : i) % 50 >= 16 ? ((i % 50 >= 18 && (((i % 50 - 18) % 32 >= 10 && (i % 50 - 18) % 32 < 16) || (i % 50 - 18) % 32 >= 20)) ? 0 : i) % 50 + 546 : ((i % 50 >= 18 && (((i % 50 - 18) % 32 >= 10 && (i % 50 - 18) % 32 < 16) || (i % 50 - 18) % 32 >= 20)) ? 0 : i) % 50 + 576)] != 0) fail("MPI_Put", ((i % 50 >= 18 && (((i % 50 - 18) % 32 >= 10 && (i % 50 - 18) % 32 < 16) || (i % 50 - 18) % 32 >= 20)) ? 0 : i) / 50 * 576 + (((i % 50 >= 18 && (((i % 50 - 18) % 32 >= 10 && (i % 50 - 18) % 32 < 16) || (i % 50 - 18) % 32 >= 20)) ? 0 : i) % 50 >= 18 ? ((i % 50 >= 18 && (((i % 50 - 18) % 32 >= 10 && (i % 50 - 18) % 32 < 16) || (i % 50 - 18) % 32 >= 20)) ? 0 : i) % 50 - 2 : ((i % 50 >= 18 && (((i % 50 - 18) % 32 >= 10 && (i % 50 - 18) % 32 < 16) || (i % 50 - 18) % 32 >= 20)) ? 0 : i) % 50 >= 16 ? ((i % 50 >= 18 && (((i % 50 - 18) % 32 >= 10 && (i % 50 - 18) % 32 < 16) || (i % 50 - 18) % 32 >= 20)) ? 0 : i) % 50 + 546 : ((i % 50 >= 18 && (((i % 50 - 18) % 32 >= 10 && (i % 50 - 18) % 32 < 16) || (i % 50 - 18) % 32 >= 20)) ? 0 : i) % 50 + 576), 0, w1_base[((i % 50 >= 18 && (((i % 50 - 18) % 32 >= 10 && (i % 50 - 18) % 32 < 16) || (i % 50 - 18) % 32 >= 20)) ? 0 : i) / 50 * 576 + (((i % 50 >= 18 && (((i % 50 - 18) % 32 >= 10 && (i % 50 - 18) % 32 < 16) || (i % 50 - 18) % 32 >= 20)) ? 0 : i) % 50 >= 18 ? ((i % 50 >= 18 && (((i % 50 - 18) % 32 >= 10 && (i % 50 - 18) % 32 < 16) || (i % 50 - 18) % 32 >= 20)) ? 0 : i) % 50 - 2 : ((i % 50 >= 18 && (((i % 50 - 18) % 32 >= 10 && (i % 50 - 18) % 32 < 16) || (i % 50 - 18) % 32 >= 20)) ? 0 : i) % 50 >= 16 ? ((i % 50 >= 18 && (((i % 50 - 18) % 32 >= 10 && (i % 50 - 18) % 32 < 16) || (i % 50 - 18) % 32 >= 20)) ? 0 : i) % 50 + 546 : ((i % 50 >= 18 && (((i % 50 - 18) % 32 >= 10 && (i % 50 - 18) % 32 < 16) || (i % 50 - 18) % 32 >= 20)) ? 0 : i) % 50 + 576)]);
  free(sendbuf);
  MPI_Win_free(&w1_win);
  free(w1_base);
  MPI_Type_free(&t2_type);
  return MPI_Finalize();
}
