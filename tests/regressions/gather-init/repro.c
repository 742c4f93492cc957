/* wrong-result in MPI_Gather: wrong data, on 1 rank with MPICH 4.0.2.
   Exits 0 on a correct MPI. run.sh has the settings. */
#include <mpi.h>
#include <stdio.h>

static int rank, size;

static void fail(const char *what, int i, long double want, long double got) {
  fprintf(stderr, "rank %d: %s: element %d: expected %.20Lg, got %.20Lg\n", rank, what, i, want, got);
  MPI_Abort(MPI_COMM_WORLD, 1);
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  if (size != 1) fprintf(stderr, "run on 1 rank, not %d\n", size), MPI_Abort(MPI_COMM_WORLD, 77);
  int sendbuf[1], recvbuf[size];
  MPI_Request request;
  MPI_Gather_init(sendbuf, 1, MPI_INT, recvbuf, 1, MPI_INT, 0, MPI_COMM_WORLD, MPI_INFO_NULL, &request);
  sendbuf[0] = 1;
  for (int p = 0; p < size; p++) recvbuf[p] = 90;
  MPI_Start(&request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  if (rank == 0)
    for (int p = 0; p < size; p++) if (recvbuf[p] != 1) fail("MPI_Gather", p, 1, recvbuf[p]);
  MPI_Request_free(&request);
  return MPI_Finalize();
}
