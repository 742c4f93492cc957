/* usage: MPIREPRO_WATCH=FOLDER pretend RANKS ROUNDS
   Writes the traces of a job that is too large for this machine, through the preload's own core and
   with no MPI: three cylinders, each of which votes and sums in every round. */
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "watch/core.h"

enum { world = 1, self, cylinder, integer, lor, sum, cylinders = 3 };

static int pack_nothing(const void* buffer, int count, uintptr_t type, void* packed, int room) {
  (void)buffer, (void)count, (void)type, (void)packed, (void)room;
  return -1;
}

static void allreduce(uintptr_t op, int input, int result) {
  const struct WatchCaller caller = {"MPI_Allreduce", NULL};
  const struct WatchCollective call = {.call = call_allreduce,
                                       .comm = cylinder,
                                       .op = op,
                                       .send = {&input, 1, integer, NULL, NULL},
                                       .receive = {&result, 1, integer, NULL, NULL}};
  struct WatchTicket ticket;
  watch_collective(&ticket, caller, &call);
  watch_collected(&ticket, 0, 0);
}

static void be_rank(int rank, int size, int rounds) {
  const struct WatchLibrary library = {rank, size, world, self, pack_nothing, 0};
  const struct WatchType type = {integer, 4, 4, 0, 4, element_int, layout_predefined};
  const struct WatchCaller nobody = {NULL, NULL}, split = {"MPI_Comm_split", NULL},
                           finalize = {"MPI_Finalize", NULL};
  int* ranks = calloc((size_t)size, sizeof *ranks);
  struct WatchGroup group = {rank / cylinders, 0, ranks};
  struct WatchTicket ticket;
  for (int other = rank % cylinders; other < size; other += cylinders) ranks[group.size++] = other;
  watch_add_type(&type, nobody);
  watch_add_op(lor, op_lor);
  watch_add_op(sum, op_sum);
  watch_start(&library);
  watch_making_comm(&ticket, split, call_comm_split, world, rank % cylinders, rank);
  watch_made_comm(&ticket, 0, cylinder, &group);
  for (int round = 0; round < rounds; round++) {
    allreduce(lor, 0, 0);
    allreduce(sum, round, round * group.size);
  }
  watch_finalizing(&ticket, finalize);
  watch_finalized(&ticket);
  free(ranks);
}

int main(int argc, char** argv) {
  const int size = argc == 3 ? (int)strtol(argv[1], NULL, 10) : 0;
  int status = size > 0 ? 0 : 2;
  for (int rank = 0; rank < size && status == 0; rank++) {
    const pid_t child = fork();
    if (child == 0) {
      be_rank(rank, size, (int)strtol(argv[2], NULL, 10));
      return 0;
    }
    if (waitpid(child, &status, 0) != child) status = 1;
  }
  return status != 0;
}
