/* hang in MPI_Alltoall: no progress, on 1 rank with MPICH 4.0.2.
   Exits 0 on a correct MPI. run.sh has the settings. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

static int rank, size;

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  if (size != 1) fprintf(stderr, "run on 1 rank, not %d\n", size), MPI_Abort(MPI_COMM_WORLD, 77);
  int *recvbuf = malloc(0 * sizeof(int));
  MPI_Request request2;
  int *sendbuf = malloc(0 * sizeof(int));
  MPI_Request request;
  MPI_Send_init(sendbuf, 0, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_WORLD, &request);
  MPI_Irecv(recvbuf, 0, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_WORLD, &request2);
  MPI_Start(&request);
  MPI_Wait(&request2, MPI_STATUS_IGNORE);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  free(recvbuf);
  MPI_Request_free(&request);
  free(sendbuf);
  int sendbuf2[size], recvbuf2[size];
  MPI_Request request3;
  MPI_Alltoall_init(sendbuf2, 1, MPI_INT, recvbuf2, 1, MPI_INT, MPI_COMM_WORLD, MPI_INFO_NULL, &request3);
  for (int p = 0; p < size; p++) sendbuf2[p] = 0;
  MPI_Start(&request3);
  MPI_Wait(&request3, MPI_STATUS_IGNORE);
  MPI_Request_free(&request3);
  return MPI_Finalize();
}
