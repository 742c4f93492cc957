/* mpi-error in MPI_Type_free: assertion in datatype_impl.c, on 1 rank with MPICH 4.0.2.
   Exits 0 on a correct MPI. run.sh has the settings. */
#include <mpi.h>
#include <stdio.h>

static int rank, size;

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  if (size != 1) fprintf(stderr, "run on 1 rank, not %d\n", size), MPI_Abort(MPI_COMM_WORLD, 77);
  MPI_Datatype t_type;
  MPI_Type_dup(MPI_INT, &t_type);
  MPI_Type_commit(&t_type);
  int sendbuf[1], recvbuf[1];
  MPI_Request request;
  sendbuf[0] = 0;
  MPI_Isendrecv(sendbuf, 1, t_type, (rank + 1) % size, 0, recvbuf, 1, t_type, (rank + size - 1) % size, 0, MPI_COMM_WORLD, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  MPI_Type_free(&t_type);
  return MPI_Finalize();
}
