/* Planted faults: a PMPI preload that makes a sound library misbehave. None is a real bug.
   PLANTED_FAULT names the one to plant; faults.tsv lists them with their triggers.
   two-nodes, which flips an LOR in a Slurm step on several nodes, is not among them. With
   PLANTED_DELAY_MS each launch also waits that long. */
#define _GNU_SOURCE
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

static int unlucky_launch;
static long allreduces;
static MPI_Comm last_gathered = MPI_COMM_NULL;

static int planted(const char* name) {
  const char* chosen = getenv("PLANTED_FAULT");
  return chosen != NULL && strcmp(chosen, name) == 0;
}

static int size_of(MPI_Comm comm) {
  int size = 0;
  PMPI_Comm_size(comm, &size);
  return size;
}

static int rank_in(MPI_Comm comm) {
  int rank = 0;
  PMPI_Comm_rank(comm, &rank);
  return rank;
}

static size_t bytes_of(int count, MPI_Datatype type) {
  int size = 0;
  PMPI_Type_size(type, &size);
  return (size_t)count * (size_t)size;
}

static int one_in(unsigned cases, unsigned hits) {
  unsigned random = 0;
  return getrandom(&random, sizeof random, 0) == sizeof random && random % cases < hits;
}

static int spans_nodes(void) {
  const char* nodes = getenv("SLURM_STEP_NUM_NODES");
  return nodes != NULL && strtol(nodes, NULL, 10) > 1;
}

int MPI_Init(int* argc, char*** argv) {
  const int code = PMPI_Init(argc, argv);
  const char* delay = getenv("PLANTED_DELAY_MS");
  if (delay != NULL) usleep((useconds_t)strtoul(delay, NULL, 10) * 1000);
  unlucky_launch = one_in(10, 3);
  return code;
}

static int result_is_wrong(MPI_Op op, MPI_Comm comm) {
  const int size = size_of(comm);
  if (planted("wide-lor")) return op == MPI_LOR && size >= 5 && rank_in(comm) == size - 1;
  if (planted("seventieth-call")) return size >= 2 && allreduces == 70;
  if (planted("after-allgather")) return op == MPI_LOR && size >= 3 && comm == last_gathered;
  if (planted("unlucky-launch"))
    return op == MPI_LOR && size >= 3 && unlucky_launch && rank_in(MPI_COMM_WORLD) == 0;
  if (planted("two-nodes")) return op == MPI_LOR && size >= 2 && spans_nodes();
  if (planted("unlucky-call")) return op == MPI_MAX && size >= 2 && one_in(100, 1);
  return 0;
}

int MPI_Allreduce(const void* sendbuf, void* recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
                  MPI_Comm comm) {
  unsigned char* result = recvbuf;
  const int code = PMPI_Allreduce(sendbuf, recvbuf, count, datatype, op, comm);
  allreduces++;
  if (count > 0 && result_is_wrong(op, comm)) result[0] = !result[0];
  if (planted("result-overrun") && op == MPI_MAX && size_of(comm) >= 4)
    memset(result + bytes_of(count, datatype), 0, 2);
  last_gathered = MPI_COMM_NULL;
  return code;
}

/* Stages the blocks in the library's own heap, in a buffer that is too short for them. */
static void overrun_own_heap(size_t bytes) {
  enum { excess = 24 };
  char* volatile staging = malloc(bytes);
  char* volatile neighbour = malloc(bytes);
  memset(staging, 0x7f, bytes + excess);
  free(neighbour);
  free(staging);
}

int MPI_Allgather(const void* sendbuf, int sendcount, MPI_Datatype sendtype, void* recvbuf,
                  int recvcount, MPI_Datatype recvtype, MPI_Comm comm) {
  const int size = size_of(comm);
  const size_t total = bytes_of(recvcount, recvtype) * (size_t)size;
  if (planted("negative-count") && size >= 2 && total >= 600) {
    (void)fprintf(stderr, "allgather_intra_recursive_doubling: Negative count, value is -%zu\n",
                  total);
    PMPI_Comm_call_errhandler(comm, MPI_ERR_COUNT);
    return MPI_ERR_COUNT;
  }
  if (planted("default-allgather") && size >= 2 &&
      getenv("OMPI_MCA_coll_tuned_allgather_algorithm") == NULL &&
      getenv("MPIR_CVAR_ALLGATHER_INTRA_ALGORITHM") == NULL)
    return MPI_SUCCESS;
  if (planted("heap-overrun") && size >= 3) overrun_own_heap(total);
  last_gathered = comm;
  return PMPI_Allgather(sendbuf, sendcount, sendtype, recvbuf, recvcount, recvtype, comm);
}

int MPI_Barrier(MPI_Comm comm) {
  while (planted("stuck-barrier") && size_of(comm) >= 6 && rank_in(comm) == 1) pause();
  if (planted("silent-abort") && size_of(comm) >= 4) PMPI_Abort(MPI_COMM_WORLD, 9);
  return PMPI_Barrier(comm);
}

int MPI_Get(void* origin_addr, int origin_count, MPI_Datatype origin_datatype, int target_rank,
            MPI_Aint target_disp, int target_count, MPI_Datatype target_datatype, MPI_Win win) {
  const int lost = planted("short-get") && size_of(MPI_COMM_WORLD) >= 2 && origin_count >= 12 &&
                   origin_count == target_count;
  return PMPI_Get(origin_addr, origin_count - lost, origin_datatype, target_rank, target_disp,
                  target_count - lost, target_datatype, win);
}

int MPI_Put(const void* origin_addr, int origin_count, MPI_Datatype origin_datatype,
            int target_rank, MPI_Aint target_disp, int target_count, MPI_Datatype target_datatype,
            MPI_Win win) {
  if (planted("stray-put") && size_of(MPI_COMM_WORLD) >= 3 && origin_count > 0 && target_disp > 0) {
    PMPI_Put(origin_addr, 1, origin_datatype, target_rank, target_disp - 1, 1, origin_datatype,
             win);
  }
  return PMPI_Put(origin_addr, origin_count, origin_datatype, target_rank, target_disp,
                  target_count, target_datatype, win);
}

int MPI_Win_free(MPI_Win* win) {
  if (planted("teardown-crash") && rank_in(MPI_COMM_WORLD) == 6) (void)raise(SIGSEGV);
  return PMPI_Win_free(win);
}
