/* mpi-error in MPI_Bcast: MPI_ERR_TRUNCATE, on 2 ranks with Open MPI 5.0.11.
   Exits 0 on a correct MPI. run.sh has the settings. */
#include <mpi.h>
#include <stdio.h>

static int rank, size;

static void fail(const char *what, int i, long double want, long double got) {
  fprintf(stderr, "rank %d: %s: element %d: expected %.20Lg, got %.20Lg\n", rank, what, i, want, got);
  MPI_Abort(MPI_COMM_WORLD, 1);
}

static void check(const char *what, int code) {
  if (code == MPI_SUCCESS) return;
  fprintf(stderr, "rank %d: %s: expected MPI_SUCCESS, got error %d\n", rank, what, code);
  MPI_Abort(MPI_COMM_WORLD, 1);
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  if (size != 2) fprintf(stderr, "run on 2 ranks, not %d\n", size), MPI_Abort(MPI_COMM_WORLD, 77);
  MPI_Datatype t1_type;
  MPI_Type_contiguous(2, MPI_INT, &t1_type);
  MPI_Type_commit(&t1_type);
  int recvbuf[14], sendbuf[14];
  for (int i = 0; i < 14; i++) recvbuf[i] = 90;
  if (rank == 0) for (int i = 0; i < 14; i++) sendbuf[i] = 0;
  check("MPI_Bcast", MPI_Bcast(rank == 0 ? sendbuf : recvbuf, rank == 0 ? 14 : 7, rank == 0 ? MPI_INT : t1_type, 0, MPI_COMM_WORLD));
  if (rank != 0)
    for (int i = 0; i < 14; i++) if (recvbuf[i] != 0) fail("MPI_Bcast", i, 0, recvbuf[i]);
  MPI_Type_free(&t1_type);
  return MPI_Finalize();
}
