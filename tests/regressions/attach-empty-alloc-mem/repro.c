/* mpi-error in MPI_Win_attach: MPI_ERR_ARG, on 1 rank with Open MPI 4.1.4.
   Exits 0 on a correct MPI. run.sh has the settings. */
#include <mpi.h>
#include <stdio.h>

static int rank, size;

static void check(const char *what, int code) {
  char text[MPI_MAX_ERROR_STRING];
  if (code == MPI_SUCCESS) return;
  MPI_Error_string(code, text, &code);
  fprintf(stderr, "rank %d: %s: expected MPI_SUCCESS, got %s\n", rank, what, text);
  MPI_Abort(MPI_COMM_WORLD, 1);
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  if (size != 1) fprintf(stderr, "run on 1 rank, not %d\n", size), MPI_Abort(MPI_COMM_WORLD, 77);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  MPI_Win w1_win;
  int w1_base[1];
  check("MPI_Win_create_dynamic", MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_WORLD, &w1_win));
  MPI_Win_set_errhandler(w1_win, MPI_ERRORS_RETURN);
  check("MPI_Win_attach", MPI_Win_attach(w1_win, w1_base, sizeof(int)));
  MPI_Aint address[1], addresses[size];
  check("MPI_Get_address", MPI_Get_address(w1_base, address));
  check("MPI_Allgather", MPI_Allgather(address, 1, MPI_AINT, addresses, 1, MPI_AINT, MPI_COMM_WORLD));
  int *m1_base;
  check("MPI_Alloc_mem", MPI_Alloc_mem(0, MPI_INFO_NULL, &m1_base));
  check("MPI_Win_attach", MPI_Win_attach(w1_win, m1_base, 0));
  check("MPI_Win_detach", MPI_Win_detach(w1_win, m1_base));
  check("MPI_Free_mem", MPI_Free_mem(m1_base));
  check("MPI_Win_detach", MPI_Win_detach(w1_win, w1_base));
  check("MPI_Win_free", MPI_Win_free(&w1_win));
  return MPI_Finalize();
}
