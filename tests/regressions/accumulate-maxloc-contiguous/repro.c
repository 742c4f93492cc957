/* wrong-result in MPI_Accumulate: wrong MPI_MAXLOC result, on 1 rank with Open MPI 4.1.4.
   Exits 0 on a correct MPI. run.sh has the settings. */
#include <mpi.h>
#include <stdio.h>

static int rank, size;

struct short_int { short value; int where; };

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
  struct short_int *w1_base;
  MPI_Win_allocate(sizeof(struct short_int), sizeof(struct short_int), MPI_INFO_NULL, MPI_COMM_WORLD, &w1_base, &w1_win);
  MPI_Datatype t1_type;
  MPI_Type_contiguous(1, MPI_SHORT_INT, &t1_type);
  MPI_Type_commit(&t1_type);
  struct short_int sendbuf[1];
  sendbuf[0].value = 0;
  sendbuf[0].where = rank;
  w1_base[0].value = 0;
  w1_base[0].where = size;
  MPI_Win_fence(0, w1_win);
  MPI_Accumulate(sendbuf, 1, t1_type, rank, 0, 1, MPI_SHORT_INT, MPI_MAXLOC, w1_win);
  MPI_Win_fence(0, w1_win);
  {
    short want = 0;
    for (int r = 0; r < size; r++) if (r == rank) if (want < 0) want = 0;
    if (w1_base[0].value != want) fail("MPI_Accumulate", 0, want, w1_base[0].value);
  }
  {
    short want = 0;
    for (int r = 0; r < size; r++) if (r == rank) if (want < 0) want = 0;
    int where = size;
    for (int r = 0; r < size; r++) if (r == rank && 0 == want) if (where > r) where = r;
    if (w1_base[0].where != where) fail("MPI_Accumulate", 0, where, w1_base[0].where);
  }
  MPI_Type_free(&t1_type);
  MPI_Win_free(&w1_win);
  return MPI_Finalize();
}
