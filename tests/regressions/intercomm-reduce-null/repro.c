/* mpi-error in MPI_Reduce: Invalid buffer pointer, on 2 ranks with MPICH 4.0.2.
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
  if (size != 2) fprintf(stderr, "run on 2 ranks, not %d\n", size), MPI_Abort(MPI_COMM_WORLD, 77);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  MPI_Comm h_comm;
  check("MPI_Comm_split", MPI_Comm_split(MPI_COMM_WORLD, rank, rank, &h_comm));
  int h_rank;
  check("MPI_Comm_rank", MPI_Comm_rank(h_comm, &h_rank));
  MPI_Comm c_comm;
  check("MPI_Intercomm_create", MPI_Intercomm_create(h_comm, 0, MPI_COMM_WORLD, (rank ? 0 : 1), 0, &c_comm));
  int sendbuf[1], recvbuf[1];
  if (rank != 0) sendbuf[0] = 0;
  check("MPI_Reduce", MPI_Reduce(rank != 0 ? sendbuf : NULL, (rank == 0 && h_rank == 0) ? recvbuf : NULL, 1, MPI_INT, MPI_SUM, rank != 0 ? 0 : h_rank == 0 ? MPI_ROOT : MPI_PROC_NULL, c_comm));
  check("MPI_Comm_free", MPI_Comm_free(&c_comm));
  check("MPI_Comm_free", MPI_Comm_free(&h_comm));
  return MPI_Finalize();
}
