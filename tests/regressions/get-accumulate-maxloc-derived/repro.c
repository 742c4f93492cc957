/* asan in MPI_Win_fence: requested allocation size, on 2 ranks with MPICH 4.0.2.
   Exits 0 on a correct MPI. run.sh has the settings. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

static int rank, size;

struct double_int { double value; int where; };

static void fail(const char *what, int i, long double want, long double got) {
  fprintf(stderr, "rank %d: %s: element %d: expected %.20Lg, got %.20Lg\n", rank, what, i, want, got);
  MPI_Abort(MPI_COMM_WORLD, 1);
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  if (size != 2) fprintf(stderr, "run on 2 ranks, not %d\n", size), MPI_Abort(MPI_COMM_WORLD, 77);
  MPI_Datatype t_type;
  MPI_Type_contiguous(1, MPI_DOUBLE_INT, &t_type);
  MPI_Type_commit(&t_type);
  MPI_Win w_win;
  struct double_int *w_base = malloc(21 * sizeof(struct double_int));
  MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_WORLD, &w_win);
  MPI_Win_attach(w_win, w_base, 21 * sizeof(struct double_int));
  MPI_Aint address[1], addresses[size];
  MPI_Get_address(w_base, address);
  MPI_Allgather(address, 1, MPI_AINT, addresses, 1, MPI_AINT, MPI_COMM_WORLD);
  struct double_int *sendbuf = malloc(19 * sizeof(struct double_int));
  struct double_int *recvbuf = malloc(19 * sizeof(struct double_int));
  for (int i = 0; i < 19; i++) sendbuf[i].value = 1;
  for (int i = 0; i < 19; i++) sendbuf[i].where = rank;
  for (int i = 0; i < 19; i++) recvbuf[i].value = 90;
  for (int i = 0; i < 19; i++) recvbuf[i].where = 90;
  for (int i = 0; i < 19; i++) w_base[i].value = 0;
  for (int i = 0; i < 19; i++) w_base[i].where = size;
  MPI_Win_fence(0, w_win);
  MPI_Get_accumulate(sendbuf, 19, MPI_DOUBLE_INT, recvbuf, 19, MPI_DOUBLE_INT, 1, addresses[1], 19, t_type, MPI_MAXLOC, w_win);
  MPI_Win_fence(0, w_win);
  for (int i = 0; i < 19; i++) {
    double want = 0;
    for (int r = 0; r < size; r++) if (1 == rank) if (want < 1) want = 1;
    if (w_base[i].value != want) fail("MPI_Get_accumulate", i, want, w_base[i].value);
  }
  for (int i = 0; i < 19; i++) {
    double want = 0;
    for (int r = 0; r < size; r++) if (1 == rank) if (want < 1) want = 1;
    int where = size;
    for (int r = 0; r < size; r++) if (1 == rank && 1 == want) if (where > r) where = r;
    if (w_base[i].where != where) fail("MPI_Get_accumulate", i, where, w_base[i].where);
  }
  free(sendbuf); free(recvbuf);
  MPI_Win_detach(w_win, w_base);
  MPI_Win_free(&w_win);
  free(w_base);
  MPI_Type_free(&t_type);
  return MPI_Finalize();
}
