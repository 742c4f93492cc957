/* mpi-error in MPI_Bsend: Invalid buffer pointer, on 1 rank with MPICH 4.0.2.
   Exits 0 on a correct MPI. run.sh has the settings. */
#include <mpi.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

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
  char *attached = malloc((2 * MPI_BSEND_OVERHEAD + 5) * sizeof(char));
  check("MPI_Buffer_attach", MPI_Buffer_attach(attached, 2 * MPI_BSEND_OVERHEAD + 5));
  MPI_Comm c1_comm;
  check("MPI_Comm_dup", MPI_Comm_dup(MPI_COMM_WORLD, &c1_comm));
  int recvbuf[1];
  MPI_Request request;
  int sendbuf[1];
  sendbuf[0] = 0;
  check("MPI_Bsend", MPI_Bsend(sendbuf, 1, MPI_INT, (rank + 1) % size, 0, c1_comm));
  uint8_t recvbuf2[1];
  MPI_Request request2;
  uint8_t sendbuf2[1];
  sendbuf2[0] = 0;
  check("MPI_Recv", MPI_Irecv(recvbuf2, 1, MPI_UINT8_T, (rank + size - 1) % size, 0, MPI_COMM_WORLD, &request2));
  check("MPI_Bsend", MPI_Bsend(sendbuf2, 1, MPI_UINT8_T, (rank + 1) % size, 0, MPI_COMM_WORLD));
  check("MPI_Recv", MPI_Wait(&request2, MPI_STATUS_IGNORE));
  check("MPI_Recv", MPI_Irecv(recvbuf, 1, MPI_INT, (rank + size - 1) % size, 0, c1_comm, &request));
  check("MPI_Recv", MPI_Wait(&request, MPI_STATUS_IGNORE));
  check("MPI_Comm_free", MPI_Comm_free(&c1_comm));
  MPI_Aint detached[1];
  int detached_bytes;
  check("MPI_Buffer_detach", MPI_Buffer_detach(detached, &detached_bytes));
  free(attached);
  return MPI_Finalize();
}
