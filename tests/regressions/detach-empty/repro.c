/* mpi-error in MPI_Win_detach: MPI_ERR_UNKNOWN, on 1 rank with Open MPI 5.0.11.
   Exits 0 on a correct MPI. run.sh has the settings. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

static int rank, size;

static void check(const char *what, int code) {
  if (code == MPI_SUCCESS) return;
  fprintf(stderr, "rank %d: %s: expected MPI_SUCCESS, got error %d\n", rank, what, code);
  MPI_Abort(MPI_COMM_WORLD, 1);
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  if (size != 1) fprintf(stderr, "run on 1 rank, not %d\n", size), MPI_Abort(MPI_COMM_WORLD, 77);
  MPI_Win w1_win;
  int *w1_base = malloc(0 * sizeof(int));
  MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_WORLD, &w1_win);
  MPI_Win_attach(w1_win, w1_base, 0);
  MPI_Aint address[1], addresses[size];
  MPI_Get_address(w1_base, address);
  MPI_Allgather(address, 1, MPI_AINT, addresses, 1, MPI_AINT, MPI_COMM_WORLD);
  check("MPI_Win_detach", MPI_Win_detach(w1_win, w1_base));
  MPI_Win_free(&w1_win);
  free(w1_base);
  return MPI_Finalize();
}
