/* wrong-result in MPI_Recv: wrong data, on 1 rank with Open MPI 4.1.4.
   Exits 0 on a correct MPI. run.sh has the settings. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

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
  char *attached = malloc((2 * MPI_BSEND_OVERHEAD + 1944) * sizeof(char));
  MPI_Buffer_attach(attached, 2 * MPI_BSEND_OVERHEAD + 1944);
  int recvbuf[243];
  MPI_Request request2;
  int sendbuf[243];
  MPI_Request request;
  MPI_Bsend_init(sendbuf, 243, MPI_INT, (rank + 1) % size, 0, MPI_COMM_WORLD, &request);
  for (int iter = 0; iter < 2; iter++) {
    for (int i = 0; i < 243; i++) recvbuf[i] = 90;
    for (int i = 0; i < 243; i++) sendbuf[i] = 1;
    MPI_Irecv(recvbuf, 243, MPI_INT, (rank + size - 1) % size, 0, MPI_COMM_WORLD, &request2);
    MPI_Start(&request);
    MPI_Wait(&request2, MPI_STATUS_IGNORE);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    for (int i = 0; i < 243; i++) if (recvbuf[i] != 1) fail("MPI_Recv", i, 1, recvbuf[i]);
  }
  MPI_Request_free(&request);
  MPI_Aint detached[1];
  int detached_bytes;
  MPI_Buffer_detach(detached, &detached_bytes);
  free(attached);
  return MPI_Finalize();
}
