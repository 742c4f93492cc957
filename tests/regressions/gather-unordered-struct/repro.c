/* wrong-result in MPI_Gather: wrong data, on 2 ranks with Open MPI 4.1.4.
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
  MPI_Datatype t1_type;
  int lengths[3] = {1, 1, 1};
  MPI_Aint offsets[3] = {24, 5, 0};
  MPI_Datatype types[3] = {MPI_2INT, MPI_CHAR, MPI_INT};
  MPI_Type_create_struct(3, lengths, offsets, types, &t1_type);
  MPI_Type_commit(&t1_type);
  unsigned char sendbuf[32], recvbuf[size * 32];
  for (int i = 0; i < 13; i++)
    sendbuf[i / 13 * 32 + (i % 13 >= 9 ? i % 13 - 9 : i % 13 >= 8 ? i % 13 - 3 : i % 13 + 24)] = 0;
  for (int p = 0; p < size; p++)
    for (int i = 0; i < 13; i++)
      recvbuf[p * 32 + i / 13 * 32 + (i % 13 >= 9 ? i % 13 - 9 : i % 13 >= 8 ? i % 13 - 3 : i % 13 + 24)] = 90;
  MPI_Gather(sendbuf, 1, t1_type, recvbuf, 1, t1_type, 0, MPI_COMM_WORLD);
  if (rank == 0)
    for (int p = 0; p < size; p++)
      for (int i = 0; i < 13; i++)
        if (recvbuf[p * 32 + i / 13 * 32 + (i % 13 >= 9 ? i % 13 - 9 : i % 13 >= 8 ? i % 13 - 3 : i % 13 + 24)] != 0) fail("MPI_Gather", p * 32 + i / 13 * 32 + (i % 13 >= 9 ? i % 13 - 9 : i % 13 >= 8 ? i % 13 - 3 : i % 13 + 24), 0, recvbuf[p * 32 + i / 13 * 32 + (i % 13 >= 9 ? i % 13 - 9 : i % 13 >= 8 ? i % 13 - 3 : i % 13 + 24)]);
  MPI_Type_free(&t1_type);
  return MPI_Finalize();
}
