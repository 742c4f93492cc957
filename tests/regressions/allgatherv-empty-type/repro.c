/* hang in MPI_Allgatherv: no progress, on 2 ranks with Open MPI 4.1.4.
   Exits 0 on a correct MPI. run.sh has the settings. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

static int rank, size;

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  if (size != 2) fprintf(stderr, "run on 2 ranks, not %d\n", size), MPI_Abort(MPI_COMM_WORLD, 77);
  MPI_Datatype t_type;
  MPI_Type_contiguous(0, MPI_INT, &t_type);
  MPI_Type_commit(&t_type);
  int *sendbuf = malloc(0 * sizeof(int)), recvcounts[size], recvdispls[size];
  int recvtotal = 0;
  for (int p = 0; p < size; p++) {
    recvcounts[p] = 1;
    recvdispls[p] = recvtotal;
    recvtotal += recvcounts[p];
  }
  int *recvbuf = malloc(0 * sizeof(int));
  MPI_Allgatherv(sendbuf, 0, MPI_INT, recvbuf, recvcounts, recvdispls, t_type, MPI_COMM_WORLD);
  free(sendbuf); free(recvbuf);
  MPI_Type_free(&t_type);
  return MPI_Finalize();
}
