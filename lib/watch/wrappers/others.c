/* The calls that are only counted, and shown in a hang. Their arguments are all integers and
   pointers, so on Linux's 64-bit ABIs one prototype with enough of those passes them all on. */
#include "watch/wrappers/wrap.h"

#define WORDS                                                                                     \
  long a, long b, long c, long d, long e, long f, long g, long h, long i, long j, long k, long l, \
      long m

#define PASS(name, manner)                                                         \
  int passed_##name(WORDS) __asm__("MPI_" #name);                                  \
  int passed_##name(WORDS) {                                                       \
    static int (*next)(WORDS);                                                     \
    const struct WatchCaller caller = {"MPI_" #name, __builtin_return_address(0)}; \
    struct WatchTicket ticket;                                                     \
    if (next == NULL) *(void**)&next = dlsym(RTLD_NEXT, "MPI_" #name);             \
    watch_other(&ticket, caller, manner);                                          \
    const int code = next(a, b, c, d, e, f, g, h, i, j, k, l, m);                  \
    LEAVE;                                                                         \
    return code;                                                                   \
  }

#define LOCAL(name) PASS(name, manner_local)
#define POLLS(name) PASS(name, manner_polls)
#define WORKS(name) PASS(name, manner_works)
#define WAITS(name) PASS(name, manner_waits)

/* clang-format off */
#define WITH_COUNTS(c, Count, Displ) \
  WAITS(Send##c) WAITS(Ssend##c) WAITS(Bsend##c) WAITS(Rsend##c) WAITS(Recv##c) WAITS(Mrecv##c) \
  WAITS(Isend##c) WAITS(Issend##c) WAITS(Ibsend##c) WAITS(Irsend##c) WAITS(Irecv##c) WAITS(Imrecv##c) \
  WAITS(Sendrecv##c) WAITS(Sendrecv_replace##c) \
  WAITS(Neighbor_allgather##c) WAITS(Neighbor_allgatherv##c) WAITS(Neighbor_alltoall##c) \
  WAITS(Neighbor_alltoallv##c) WAITS(Neighbor_alltoallw##c) \
  WAITS(Ineighbor_allgather##c) WAITS(Ineighbor_allgatherv##c) WAITS(Ineighbor_alltoall##c) \
  WAITS(Ineighbor_alltoallv##c) WAITS(Ineighbor_alltoallw##c)

FOR_EACH_WIDTH(WITH_COUNTS)
WAITS(Probe) WAITS(Mprobe) WAITS(Start) WAITS(Startall) WAITS(Intercomm_create) WAITS(Intercomm_merge)
POLLS(Iprobe) POLLS(Improbe) POLLS(Win_test)
WORKS(Comm_spawn) WORKS(Comm_spawn_multiple) WORKS(Comm_accept) WORKS(Comm_connect)
WORKS(Win_attach) WORKS(Win_detach) WORKS(File_open) WORKS(File_close)
WORKS(File_read) WORKS(File_read_all) WORKS(File_read_at) WORKS(File_read_at_all)
WORKS(File_write) WORKS(File_write_all) WORKS(File_write_at) WORKS(File_write_at_all)
LOCAL(Comm_rank) LOCAL(Comm_size) LOCAL(Comm_group) LOCAL(Group_free) LOCAL(Op_free) LOCAL(Info_free)
LOCAL(Request_free) LOCAL(Alloc_mem) LOCAL(Win_sync)
#if MPI_VERSION >= 4
WAITS(Isendrecv) WAITS(Isendrecv_replace) WAITS(Comm_idup_with_info) WAITS(Comm_create_from_group)
#endif
    /* clang-format on */
