/* wrong-result in MPI_Neighbor_alltoall: wrong data, on 1 rank with MPICH 4.0.2.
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
  MPI_Comm c_comm;
  int sources_edges[2], sources[2], sources_count = 0;
  for (int p = 0; p < size; p++) {
    if (0 == rank) {
      sources[sources_count] = p;
      sources_edges[sources_count] = 0;
      sources_count += 1;
    }
    if (0 == rank) {
      sources[sources_count] = p;
      sources_edges[sources_count] = 1;
      sources_count += 1;
    }
  }
  int targets[2] = {0, 0};
  MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, sources_count, sources, MPI_UNWEIGHTED, 2, targets, MPI_UNWEIGHTED, MPI_INFO_NULL, 0, &c_comm);
  int sendbuf[2], *recvbuf = malloc(sources_count * sizeof(int));
  for (int p = 0; p < 2; p++) sendbuf[p] = 100 * (rank + 1) + 10 * p;
  for (int p = 0; p < sources_count; p++) recvbuf[p] = 90;
  MPI_Neighbor_alltoall(sendbuf, 1, MPI_INT, recvbuf, 1, MPI_INT, c_comm);
  for (int p = 0; p < sources_count; p++)
    if (recvbuf[p] != 100 * (sources[p] + 1) + 10 * sources_edges[p]) fail("MPI_Neighbor_alltoall", p, 100 * (sources[p] + 1) + 10 * sources_edges[p], recvbuf[p]);
  free(recvbuf);
  MPI_Comm_free(&c_comm);
  return MPI_Finalize();
}
