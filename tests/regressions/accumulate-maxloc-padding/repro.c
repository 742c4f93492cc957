/* asan in MPI_Get_accumulate: heap-buffer-overflow, on 1 rank with MPICH 4.0.2.
   Exits 0 on a correct MPI. run.sh has the settings. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

static int rank, size;

struct long_int { long value; int where; };

static void fail(const char *what, int i, long double want, long double got) {
  fprintf(stderr, "rank %d: %s: element %d: expected %.20Lg, got %.20Lg\n", rank, what, i, want, got);
  MPI_Abort(MPI_COMM_WORLD, 1);
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  if (size != 1) fprintf(stderr, "run on 1 rank, not %d\n", size), MPI_Abort(MPI_COMM_WORLD, 77);
  MPI_Win w1_win;
  struct long_int *w1_base;
  MPI_Win_allocate(2 * sizeof(struct long_int), sizeof(struct long_int), MPI_INFO_NULL, MPI_COMM_WORLD, &w1_base, &w1_win);
  MPI_Datatype t1_type;
  MPI_Type_contiguous(1, MPI_LONG_INT, &t1_type);
  MPI_Type_commit(&t1_type);
  struct long_int *sendbuf = malloc(2 * sizeof(struct long_int));
  struct long_int *recvbuf = malloc(2 * sizeof(struct long_int));
  for (int i = 0; i < 2; i++) sendbuf[i].value = 0;
  for (int i = 0; i < 2; i++) sendbuf[i].where = rank;
  for (int i = 0; i < 2; i++) recvbuf[i].value = 90;
  for (int i = 0; i < 2; i++) recvbuf[i].where = 90;
  for (int i = 0; i < 2; i++) w1_base[i].value = 0;
  for (int i = 0; i < 2; i++) w1_base[i].where = size;
  MPI_Win_fence(0, w1_win);
  MPI_Get_accumulate(sendbuf, 2, t1_type, recvbuf, 2, t1_type, rank, 0, 2, MPI_LONG_INT, MPI_MAXLOC, w1_win);
  MPI_Win_fence(0, w1_win);
  for (int i = 0; i < 2; i++)
    if (recvbuf[i].value != 0) fail("MPI_Get_accumulate", i, 0, recvbuf[i].value);
  for (int i = 0; i < 2; i++)
    if (recvbuf[i].where != size) fail("MPI_Get_accumulate", i, size, recvbuf[i].where);
  for (int i = 0; i < 2; i++) {
    long want = 0;
    for (int r = 0; r < size; r++) if (r == rank) if (want < 0) want = 0;
    if (w1_base[i].value != want) fail("MPI_Get_accumulate", i, want, w1_base[i].value);
  }
  for (int i = 0; i < 2; i++) {
    long want = 0;
    for (int r = 0; r < size; r++) if (r == rank) if (want < 0) want = 0;
    int where = size;
    for (int r = 0; r < size; r++) if (r == rank && 0 == want) if (where > r) where = r;
    if (w1_base[i].where != where) fail("MPI_Get_accumulate", i, where, w1_base[i].where);
  }
  free(sendbuf); free(recvbuf);
  MPI_Type_free(&t1_type);
  MPI_Win_free(&w1_win);
  return MPI_Finalize();
}
