/* mpi-error in MPI_Allgather: assertion in mpidu_sched.c, on 1 rank with MPICH 4.0.2.
   Exits 0 on a correct MPI. run.sh has the settings. */
#include <mpi.h>
#include <stdio.h>

static int rank, size;

struct float_complex { float re; float im; };

static void fail(const char *what, int i, long double want, long double got) {
  fprintf(stderr, "rank %d: %s: element %d: expected %.20Lg, got %.20Lg\n", rank, what, i, want, got);
  MPI_Abort(MPI_COMM_WORLD, 1);
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  if (size != 1) fprintf(stderr, "run on 1 rank, not %d\n", size), MPI_Abort(MPI_COMM_WORLD, 77);
  MPI_Datatype t1_type;
  int lengths[1] = {1};
  MPI_Aint offsets[1] = {0};
  MPI_Datatype types[1] = {MPI_C_FLOAT_COMPLEX};
  MPI_Type_create_struct(1, lengths, offsets, types, &t1_type);
  MPI_Type_commit(&t1_type);
  struct float_complex sendbuf[1], recvbuf[size];
  MPI_Request request;
  MPI_Allgather_init(sendbuf, 1, MPI_C_FLOAT_COMPLEX, recvbuf, 1, t1_type, MPI_COMM_WORLD, MPI_INFO_NULL, &request);
  for (int iter = 0; iter < 3; iter++) {
    sendbuf[0].re = 0;
    sendbuf[0].im = 0;
    for (int p = 0; p < size; p++) {
      recvbuf[p].re = 90;
      recvbuf[p].im = 90;
    }
    MPI_Start(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    for (int p = 0; p < size; p++) {
      if (recvbuf[p].re != 0) fail("MPI_Allgather", p, 0, recvbuf[p].re);
      if (recvbuf[p].im != 0) fail("MPI_Allgather", p, 0, recvbuf[p].im);
    }
  }
  MPI_Request_free(&request);
  MPI_Type_free(&t1_type);
  return MPI_Finalize();
}
