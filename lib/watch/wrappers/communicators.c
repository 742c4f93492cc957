/* The calls that make and free communicators. Every question that they ask of MPI is local. */
#include <stdlib.h>

#include "watch/wrappers/wrap.h"

static void made_comm(struct WatchTicket* ticket, int code, const MPI_Comm* comm) {
  struct WatchGroup group = {0, 0, NULL};
  MPI_Group own = MPI_GROUP_NULL;
  MPI_Group world = MPI_GROUP_NULL;
  int* ranks = NULL;
  if (code == MPI_SUCCESS && *comm != MPI_COMM_NULL && watch_is_on()) {
    PMPI_Comm_rank(*comm, &group.member);
    PMPI_Comm_size(*comm, &group.size);
    ranks = calloc(2 * (size_t)group.size, sizeof *ranks);
  }
  if (ranks == NULL) {
    watch_made_comm(ticket, code, 0, NULL);
    return;
  }
  for (int k = 0; k < group.size; k++) ranks[k] = k;
  PMPI_Comm_group(*comm, &own);
  PMPI_Comm_group(MPI_COMM_WORLD, &world);
  PMPI_Group_translate_ranks(own, group.size, ranks, world, ranks + group.size);
  PMPI_Group_free(&own);
  PMPI_Group_free(&world);
  group.ranks = ranks + group.size;
  watch_made_comm(ticket, code, HANDLE(*comm), &group);
  free(ranks);
}

/* The result of MPI_Comm_idup may not be asked anything yet. */
static void made_duplicate(struct WatchTicket* ticket, int code, const MPI_Comm* comm) {
  const struct WatchGroup same = {0, 0, NULL};
  const int exists = code == MPI_SUCCESS;
  watch_made_comm(ticket, code, exists ? HANDLE(*comm) : 0, exists ? &same : NULL);
}

#define MAKING(call, colour, key) \
  watch_making_comm(&ticket, caller, call, HANDLE(comm), colour, key)
#define DUPLICATES(function, parameters, arguments)                  \
  WRAP(function, parameters, arguments, MAKING(call_comm_dup, 0, 0), \
       made_duplicate(&ticket, code, made))
#define CREATES(function, parameters, arguments)                        \
  WRAP(function, parameters, arguments, MAKING(call_comm_create, 0, 0), \
       made_comm(&ticket, code, made))
#define FREES(function)                                                                      \
  WRAP(function, (MPI_Comm * comm), (comm),                                                  \
       watch_object_call(&ticket, caller, call_comm_free, comm != NULL ? HANDLE(*comm) : 0), \
       LEAVE)

/* clang-format off */
DUPLICATES(MPI_Comm_dup, (MPI_Comm comm, MPI_Comm* made), (comm, made))
DUPLICATES(MPI_Comm_dup_with_info, (MPI_Comm comm, MPI_Info info, MPI_Comm* made), (comm, info, made))
DUPLICATES(MPI_Comm_idup, (MPI_Comm comm, MPI_Comm* made, MPI_Request* request), (comm, made, request))
WRAP(MPI_Comm_split, (MPI_Comm comm, int colour, int key, MPI_Comm* made), (comm, colour, key, made),
     MAKING(call_comm_split, colour == MPI_UNDEFINED ? -1 : colour, key), made_comm(&ticket, code, made))
WRAP(MPI_Comm_create_group, (MPI_Comm comm, MPI_Group group, int tag, MPI_Comm* made),
     (comm, group, tag, made), MAKING(call_comm_create_group, 0, tag), made_comm(&ticket, code, made))
CREATES(MPI_Comm_split_type, (MPI_Comm comm, int type, int key, MPI_Info info, MPI_Comm* made),
        (comm, type, key, info, made))
CREATES(MPI_Comm_create, (MPI_Comm comm, MPI_Group group, MPI_Comm* made), (comm, group, made))
CREATES(MPI_Cart_create,
        (MPI_Comm comm, int count, const int dims[], const int periods[], int reorder, MPI_Comm* made),
        (comm, count, dims, periods, reorder, made))
CREATES(MPI_Cart_sub, (MPI_Comm comm, const int kept[], MPI_Comm* made), (comm, kept, made))
CREATES(MPI_Graph_create,
        (MPI_Comm comm, int nodes, const int index[], const int edges[], int reorder, MPI_Comm* made),
        (comm, nodes, index, edges, reorder, made))
CREATES(MPI_Dist_graph_create,
        (MPI_Comm comm, int count, const int sources[], const int degrees[], const int targets[],
         const int weights[], MPI_Info info, int reorder, MPI_Comm* made),
        (comm, count, sources, degrees, targets, weights, info, reorder, made))
CREATES(MPI_Dist_graph_create_adjacent,
        (MPI_Comm comm, int in, const int sources[], const int in_weights[], int out, const int targets[],
         const int out_weights[], MPI_Info info, int reorder, MPI_Comm* made),
        (comm, in, sources, in_weights, out, targets, out_weights, info, reorder, made))
FREES(MPI_Comm_free)
FREES(MPI_Comm_disconnect)
WRAP(MPI_Group_incl, (MPI_Group group, int count, const int ranks[], MPI_Group* made),
     (group, count, ranks, made),
     watch_other(&ticket, caller, manner_local); watch_group(caller, ranks, count), LEAVE)
/* clang-format on */
