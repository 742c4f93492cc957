/* The collective calls, blocking and nonblocking, and the calls that complete requests. */
#include "watch/wrappers/wrap.h"

#define LIST(...) __VA_ARGS__
#define ONE(buffer, count, type) \
  { buffer, count, HANDLE(type), NULL, NULL }
#define EACH(buffer, counts, displs, type) \
  { buffer, 0, HANDLE(type), counts, displs }
#define NONE \
  { NULL, 0, 0, NULL, NULL }

#define OPEN(kind, nonblocking, Count, ...)                                 \
  const struct WatchCollective collective = {.call = kind,                  \
                                             .is_nonblocking = nonblocking, \
                                             .is_wide = sizeof(Count) == 8, \
                                             .comm = HANDLE(comm),          \
                                             __VA_ARGS__};                  \
  watch_collective(&ticket, caller, &collective)

/* The rest of the arguments are the fields of its WatchCollective. */
#define COLLECTIVE(name, Name, suffix, Count, parameters, arguments, ...)            \
  WRAP(MPI_##Name##suffix, (LIST parameters, MPI_Comm comm), (LIST arguments, comm), \
       OPEN(call_##name, 0, Count, __VA_ARGS__), watch_collected(&ticket, code, 0))  \
  WRAP(MPI_I##name##suffix, (LIST parameters, MPI_Comm comm, MPI_Request * request), \
       (LIST arguments, comm, request), OPEN(call_##name, 1, Count, __VA_ARGS__),    \
       watch_collected(&ticket, code, code == MPI_SUCCESS ? HANDLE(*request) : 0))

#define SENDS(Count) const void *sendbuf, Count sendcount, MPI_Datatype sendtype
#define SENDS_EACH(Count, Displ) \
  const void *sendbuf, const Count sendcounts[], const Displ sdispls[], MPI_Datatype sendtype
#define GETS(Count) void *recvbuf, Count recvcount, MPI_Datatype recvtype
#define GETS_EACH(Count, Displ) \
  void *recvbuf, const Count recvcounts[], const Displ rdispls[], MPI_Datatype recvtype
#define SENT sendbuf, sendcount, sendtype
#define SENT_EACH sendbuf, sendcounts, sdispls, sendtype
#define GOT recvbuf, recvcount, recvtype
#define GOT_EACH recvbuf, recvcounts, rdispls, recvtype
#define SEND .send = ONE(sendbuf, sendcount, sendtype)
#define SEND_EACH .send = EACH(sendbuf, sendcounts, sdispls, sendtype)
#define GET .receive = ONE(recvbuf, recvcount, recvtype)
#define GET_EACH .receive = EACH(recvbuf, recvcounts, rdispls, recvtype)
#define IN_PLACE(buffer) .is_in_place = (buffer) == MPI_IN_PLACE

#define REDUCES(Count) \
  const void *sendbuf, void *recvbuf, Count count, MPI_Datatype datatype, MPI_Op op
#define REDUCED sendbuf, recvbuf, count, datatype, op
#define REDUCE                                                                \
  IN_PLACE(sendbuf), .op = HANDLE(op), .send = ONE(sendbuf, count, datatype), \
                     .receive = ONE(recvbuf, count, datatype)

/* clang-format off */
#define COLLECTIVES(c, Count, Displ) \
  COLLECTIVE(bcast, Bcast, c, Count, (void* buffer, Count count, MPI_Datatype datatype, int root), \
             (buffer, count, datatype, root), .root = root, .receive = ONE(buffer, count, datatype)) \
  COLLECTIVE(gather, Gather, c, Count, (SENDS(Count), GETS(Count), int root), (SENT, GOT, root), \
             .root = root, IN_PLACE(sendbuf), SEND, GET) \
  COLLECTIVE(gatherv, Gatherv, c, Count, (SENDS(Count), GETS_EACH(Count, Displ), int root), \
             (SENT, GOT_EACH, root), .root = root, IN_PLACE(sendbuf), SEND, GET_EACH) \
  COLLECTIVE(scatter, Scatter, c, Count, (SENDS(Count), GETS(Count), int root), (SENT, GOT, root), \
             .root = root, IN_PLACE(recvbuf), SEND, GET) \
  COLLECTIVE(scatterv, Scatterv, c, Count, (SENDS_EACH(Count, Displ), GETS(Count), int root), \
             (SENT_EACH, GOT, root), .root = root, IN_PLACE(recvbuf), SEND_EACH, GET) \
  COLLECTIVE(allgather, Allgather, c, Count, (SENDS(Count), GETS(Count)), (SENT, GOT), \
             IN_PLACE(sendbuf), SEND, GET) \
  COLLECTIVE(allgatherv, Allgatherv, c, Count, (SENDS(Count), GETS_EACH(Count, Displ)), \
             (SENT, GOT_EACH), IN_PLACE(sendbuf), SEND, GET_EACH) \
  COLLECTIVE(alltoall, Alltoall, c, Count, (SENDS(Count), GETS(Count)), (SENT, GOT), \
             IN_PLACE(sendbuf), SEND, GET) \
  COLLECTIVE(alltoallv, Alltoallv, c, Count, (SENDS_EACH(Count, Displ), GETS_EACH(Count, Displ)), \
             (SENT_EACH, GOT_EACH), IN_PLACE(sendbuf), SEND_EACH, GET_EACH) \
  COLLECTIVE(alltoallw, Alltoallw, c, Count, \
             (const void* sendbuf, const Count sendcounts[], const Displ sdispls[], \
              const MPI_Datatype sendtypes[], void* recvbuf, const Count recvcounts[], \
              const Displ rdispls[], const MPI_Datatype recvtypes[]), \
             (sendbuf, sendcounts, sdispls, sendtypes, recvbuf, recvcounts, rdispls, recvtypes), \
             .send = NONE) \
  COLLECTIVE(reduce, Reduce, c, Count, (REDUCES(Count), int root), (REDUCED, root), \
             .root = root, REDUCE) \
  COLLECTIVE(allreduce, Allreduce, c, Count, (REDUCES(Count)), (REDUCED), REDUCE) \
  COLLECTIVE(reduce_scatter_block, Reduce_scatter_block, c, Count, (REDUCES(Count)), (REDUCED), REDUCE) \
  COLLECTIVE(reduce_scatter, Reduce_scatter, c, Count, \
             (const void* sendbuf, void* recvbuf, const Count recvcounts[], MPI_Datatype datatype, MPI_Op op), \
             (sendbuf, recvbuf, recvcounts, datatype, op), IN_PLACE(sendbuf), .op = HANDLE(op), \
             .send = ONE(sendbuf, 0, datatype), .receive = EACH(recvbuf, recvcounts, NULL, datatype)) \
  COLLECTIVE(scan, Scan, c, Count, (REDUCES(Count)), (REDUCED), REDUCE) \
  COLLECTIVE(exscan, Exscan, c, Count, (REDUCES(Count)), (REDUCED), REDUCE)

FOR_EACH_WIDTH(COLLECTIVES)
WRAP(MPI_Barrier, (MPI_Comm comm), (comm), OPEN(call_barrier, 0, int, .send = NONE),
     watch_collected(&ticket, code, 0))
WRAP(MPI_Ibarrier, (MPI_Comm comm, MPI_Request* request), (comm, request),
     OPEN(call_barrier, 1, int, .send = NONE),
     watch_collected(&ticket, code, code == MPI_SUCCESS ? HANDLE(*request) : 0))
/* clang-format on */

/* Returns how many are to be settled. */
static int claim(MPI_Request* requests, int count) {
  if (requests == NULL || !watch_has_requests()) return 0;
  for (int k = 0; k < count; k++) watch_claim(HANDLE(requests[k]), &requests[k]);
  return count;
}

static void settle(MPI_Request* requests, int count, int code) {
  for (int k = 0; k < count; k++) watch_settle(&requests[k], requests[k] == MPI_REQUEST_NULL, code);
}

#define COMPLETES(function, manner, number, parameters, arguments)            \
  WRAP(function, parameters, arguments, watch_other(&ticket, caller, manner); \
       const int claimed = claim(requests, number), settle(requests, claimed, code); LEAVE)

/* clang-format off */
#define SOME (int count, MPI_Request requests[], int* done, int indices[], MPI_Status* statuses), \
             (count, requests, done, indices, statuses)
#define EXPANDED(...) COMPLETES(__VA_ARGS__)
COMPLETES(MPI_Wait, manner_completes, 1, (MPI_Request* requests, MPI_Status* status), (requests, status))
COMPLETES(MPI_Waitall, manner_completes, count, (int count, MPI_Request requests[], MPI_Status* statuses),
          (count, requests, statuses))
COMPLETES(MPI_Waitany, manner_completes, count,
          (int count, MPI_Request requests[], int* index, MPI_Status* status), (count, requests, index, status))
EXPANDED(MPI_Waitsome, manner_completes, count, SOME)
COMPLETES(MPI_Test, manner_polls, 1, (MPI_Request* requests, int* flag, MPI_Status* status),
          (requests, flag, status))
COMPLETES(MPI_Testall, manner_polls, count,
          (int count, MPI_Request requests[], int* flag, MPI_Status* statuses), (count, requests, flag, statuses))
COMPLETES(MPI_Testany, manner_polls, count,
          (int count, MPI_Request requests[], int* index, int* flag, MPI_Status* status),
          (count, requests, index, flag, status))
EXPANDED(MPI_Testsome, manner_polls, count, SOME)
/* clang-format on */
