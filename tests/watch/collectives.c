/* Makes each collective once with a small message, once with a large one, and once nonblocking.
   Built with -DSPOIL it is instead a preload that plants a fault: each result is wrong on rank 1.
 */
#include <mpi.h>

enum { ranks = 3, large = 700 };
#define LIST(...) __VA_ARGS__

#ifdef SPOIL

static int spoil(int code, int* result) {
  int rank = 0;
  PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (rank == 1) *result += 1;
  return code;
}

#define SPOILS(name, parameters, arguments, at)                        \
  int MPI_##name(LIST parameters, MPI_Comm comm) {                     \
    return spoil(PMPI_##name(LIST arguments, comm), (int*)out + (at)); \
  }
/* NOLINTBEGIN(bugprone-macro-parentheses): these declare parameters */
#define ONE(buffer, n, t) buffer, int n, MPI_Datatype t
#define EACH(buffer, ns, ds, t) buffer, const int ns[], const int ds[], MPI_Datatype t
/* NOLINTEND(bugprone-macro-parentheses) */
/* clang-format off */
SPOILS(Bcast, (ONE(void* out, n, t), int r), (out, n, t, r), n - 1)
SPOILS(Gather, (ONE(const void* in, n, t), ONE(void* out, m, u), int r), (in, n, t, out, m, u, r), m)
SPOILS(Gatherv, (ONE(const void* in, n, t), EACH(void* out, ms, es, u), int r), (in, n, t, out, ms, es, u, r), n)
SPOILS(Scatter, (ONE(const void* in, n, t), ONE(void* out, m, u), int r), (in, n, t, out, m, u, r), m - 1)
SPOILS(Scatterv, (EACH(const void* in, ns, ds, t), ONE(void* out, m, u), int r), (in, ns, ds, t, out, m, u, r), 0)
SPOILS(Allgather, (ONE(const void* in, n, t), ONE(void* out, m, u)), (in, n, t, out, m, u), 3 * m - 1)
SPOILS(Allgatherv, (ONE(const void* in, n, t), EACH(void* out, ms, es, u)), (in, n, t, out, ms, es, u), n)
SPOILS(Alltoall, (ONE(const void* in, n, t), ONE(void* out, m, u)), (in, n, t, out, m, u), m)
SPOILS(Alltoallv, (EACH(const void* in, ns, ds, t), EACH(void* out, ms, es, u)), (in, ns, ds, t, out, ms, es, u), 0)
SPOILS(Reduce, (const void* in, ONE(void* out, n, t), MPI_Op op, int r), (in, out, n, t, op, r), 1)
SPOILS(Allreduce, (const void* in, ONE(void* out, n, t), MPI_Op op), (in, out, n, t, op), n - 1)
SPOILS(Reduce_scatter_block, (const void* in, ONE(void* out, n, t), MPI_Op op), (in, out, n, t, op), 1)
SPOILS(Reduce_scatter, (const void* in, void* out, const int ns[], MPI_Datatype t, MPI_Op op), (in, out, ns, t, op), 1)
SPOILS(Scan, (const void* in, ONE(void* out, n, t), MPI_Op op), (in, out, n, t, op), 1)
SPOILS(Exscan, (const void* in, ONE(void* out, n, t), MPI_Op op), (in, out, n, t, op), 1)
/* clang-format on */

#else

static int in[ranks * large], out[ranks * large];

#define CALL(Name, name, ...)                                        \
  do {                                                               \
    MPI_Request request = MPI_REQUEST_NULL;                          \
    if (blocks) MPI_##Name(__VA_ARGS__, MPI_COMM_WORLD);             \
    if (!blocks) MPI_I##name(__VA_ARGS__, MPI_COMM_WORLD, &request); \
    MPI_Wait(&request, MPI_STATUS_IGNORE);                           \
  } while (0)

static void call_each(int n, int blocks) {
  const int counts[ranks] = {n, n, n}, starts[ranks] = {2 * n, 0, n};
  CALL(Bcast, bcast, out, n, MPI_INT, 0);
  CALL(Gather, gather, in, n, MPI_INT, out, n, MPI_INT, 1);
  CALL(Gatherv, gatherv, in, n, MPI_INT, out, counts, starts, MPI_INT, 1);
  CALL(Scatter, scatter, in, n, MPI_INT, out, n, MPI_INT, 2);
  CALL(Scatterv, scatterv, in, counts, starts, MPI_INT, out, n, MPI_INT, 2);
  CALL(Allgather, allgather, in, n, MPI_INT, out, n, MPI_INT);
  CALL(Allgatherv, allgatherv, in, n, MPI_INT, out, counts, starts, MPI_INT);
  CALL(Alltoall, alltoall, in, n, MPI_INT, out, n, MPI_INT);
  CALL(Alltoallv, alltoallv, in, counts, starts, MPI_INT, out, counts, starts, MPI_INT);
  CALL(Reduce, reduce, in, out, n, MPI_INT, MPI_MAX, 1);
  CALL(Allreduce, allreduce, in, out, n, MPI_INT, MPI_SUM);
  CALL(Reduce_scatter_block, reduce_scatter_block, in, out, n, MPI_INT, MPI_BXOR);
  CALL(Reduce_scatter, reduce_scatter, in, out, counts, MPI_INT, MPI_MIN);
  CALL(Scan, scan, in, out, n, MPI_INT, MPI_SUM);
  CALL(Exscan, exscan, in, out, n, MPI_INT, MPI_PROD);
}

int main(int argc, char** argv) {
  int rank = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  for (int k = 0; k < ranks * large; k++) in[k] = 10 * rank + k % 100;
  call_each(2, 1);
  call_each(large, 1);
  call_each(2, 0);
  MPI_Finalize();
  return 0;
}

#endif
