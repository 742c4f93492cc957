/* mpi-error in MPI_Alltoall: Message truncated, on 2 ranks with MPICH 4.0.2.
   Exits 0 on a correct MPI. run.sh has the settings. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

static int rank, size;

struct struct_int_char { int a; char b; };

static void fail(const char *what, int i, long double want, long double got) {
  fprintf(stderr, "rank %d: %s: element %d: expected %.20Lg, got %.20Lg\n", rank, what, i, want, got);
  MPI_Abort(MPI_COMM_WORLD, 1);
}

static void check(const char *what, int code) {
  if (code == MPI_SUCCESS) return;
  fprintf(stderr, "rank %d: %s: expected MPI_SUCCESS, got error %d\n", rank, what, code);
  MPI_Abort(MPI_COMM_WORLD, 1);
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  if (size != 2) fprintf(stderr, "run on 2 ranks, not %d\n", size), MPI_Abort(MPI_COMM_WORLD, 77);
  MPI_Datatype t1_type, members;
  int lengths[2];
  lengths[0] = 1;
  lengths[1] = 1;
  MPI_Aint offsets[2];
  offsets[0] = 0;
  offsets[1] = 4;
  MPI_Datatype types[2];
  types[0] = MPI_INT;
  types[1] = MPI_CHAR;
  MPI_Type_create_struct(2, lengths, offsets, types, &members);
  MPI_Type_create_resized(members, 0, sizeof(struct struct_int_char), &t1_type);
  MPI_Type_free(&members);
  MPI_Type_commit(&t1_type);
  struct struct_int_char *recvbuf = malloc(size * 1637 * sizeof(struct struct_int_char));
  for (int p = 0; p < size; p++) {
    for (int i = 0; i < 1637; i++) recvbuf[p * 1637 + i].a = 0;
    for (int i = 0; i < 1637; i++) recvbuf[p * 1637 + i].b = 0;
  }
  check("MPI_Alltoall", MPI_Alltoall(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, recvbuf, 1637, t1_type, MPI_COMM_WORLD));
  for (int p = 0; p < size; p++) {
    for (int i = 0; i < 1637; i++)
      if (recvbuf[p * 1637 + i].a != 0) fail("MPI_Alltoall", p * 1637 + i, 0, recvbuf[p * 1637 + i].a);
    for (int i = 0; i < 1637; i++)
      if (recvbuf[p * 1637 + i].b != 0) fail("MPI_Alltoall", p * 1637 + i, 0, recvbuf[p * 1637 + i].b);
  }
  free(recvbuf);
  MPI_Type_free(&t1_type);
  return MPI_Finalize();
}
