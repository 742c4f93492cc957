/* The start and end of MPI, and what the core must know of its datatypes. */
#include <stdlib.h>

#include "watch/wrappers/wrap.h"

static int pack(const void* buffer, int count, uintptr_t type, void* packed, int room) {
  int position = 0;
  return PMPI_Pack(buffer, count, (MPI_Datatype)type, packed, room, &position, MPI_COMM_SELF) ==
                 MPI_SUCCESS
             ? position
             : -1;
}

static void add_type(MPI_Datatype handle, int element, int layout, struct WatchCaller caller) {
  MPI_Count size = 0, low = 0, extent = 0, true_low = 0, true_extent = 0;
  if (handle == MPI_DATATYPE_NULL) return;
  PMPI_Type_size_x(handle, &size);
  PMPI_Type_get_extent_x(handle, &low, &extent);
  PMPI_Type_get_true_extent_x(handle, &true_low, &true_extent);
  const struct WatchType type = {HANDLE(handle), size,    extent, true_low,
                                 true_extent,    element, layout};
  watch_add_type(&type, caller);
}

static int start(int code) {
  const struct WatchCaller nobody = {NULL, NULL};
  struct WatchLibrary library = {0, 0, HANDLE(MPI_COMM_WORLD), HANDLE(MPI_COMM_SELF), pack, 0};
  int level = 0;
  if (code != MPI_SUCCESS) return code;
  PMPI_Comm_rank(MPI_COMM_WORLD, &library.rank);
  PMPI_Comm_size(MPI_COMM_WORLD, &library.size);
  PMPI_Query_thread(&level);
  library.has_threads = level >= MPI_THREAD_SERIALIZED;
#define ADD_TYPE(name, handle, dense) \
  add_type(handle, element_##name, (dense) ? layout_predefined : layout_opaque, nobody);
#define ADD_OP(name, handle) watch_add_op(HANDLE(handle), op_##name);
  TRACE_TYPES(ADD_TYPE)
  ADD_TYPE(bool, MPI_CXX_BOOL, 1)
  TRACE_OPS(ADD_OP)
  watch_start(&library);
  return code;
}

int MPI_Init(int* argc, char*** argv) {
  int (*next)(int*, char***) = NULL;
  *(void**)&next = dlsym(RTLD_NEXT, "MPI_Init");
  watch_starting();
  return start(next(argc, argv));
}

int MPI_Init_thread(int* argc, char*** argv, int required, int* provided) {
  int (*next)(int*, char***, int, int*) = NULL;
  *(void**)&next = dlsym(RTLD_NEXT, "MPI_Init_thread");
  watch_starting();
  return start(next(argc, argv, required, provided));
}

/* The numbers of a datatype's constructor arguments. */
struct Envelope {
  MPI_Count integers, addresses, counts, types;
  int combiner;
};

static struct Envelope envelope_of(MPI_Datatype type) {
  struct Envelope e = {0, 0, 0, 0, 0};
#if MPI_VERSION >= 4
  PMPI_Type_get_envelope_c(type, &e.integers, &e.addresses, &e.counts, &e.types, &e.combiner);
#else
  int integers = 0, addresses = 0, types = 0;
  PMPI_Type_get_envelope(type, &integers, &addresses, &types, &e.combiner);
  e.integers = integers, e.addresses = addresses, e.types = types;
#endif
  return e;
}

/* What a datatype was made from, in memory that the caller frees. Null if there is none. */
static MPI_Datatype* parts_of(MPI_Datatype type, struct Envelope e) {
  MPI_Count* room =
      e.types > 0 ? calloc((size_t)(e.types + e.integers + e.addresses + e.counts), sizeof *room)
                  : NULL;
  if (room == NULL) return NULL;
  MPI_Count* integers = room + e.types;
  MPI_Count* addresses = integers + e.integers;
#if MPI_VERSION >= 4
  PMPI_Type_get_contents_c(type, e.integers, e.addresses, e.counts, e.types, (int*)integers,
                           (MPI_Aint*)addresses, addresses + e.addresses, (MPI_Datatype*)room);
#else
  PMPI_Type_get_contents(type, (int)e.integers, (int)e.addresses, (int)e.types, (int*)integers,
                         (MPI_Aint*)addresses, (MPI_Datatype*)room);
#endif
  return (MPI_Datatype*)room;
}

/* Finds only its element and its layout. */
static struct WatchType inspect(MPI_Datatype type) {
  const struct WatchType unknown = {.element = element_mixed, .layout = layout_opaque};
  const struct Envelope e = envelope_of(type);
  const int is_row = e.combiner == MPI_COMBINER_CONTIGUOUS || e.combiner == MPI_COMBINER_DUP;
  struct WatchType whole = {.layout = is_row ? layout_contiguous : layout_scattered};
  MPI_Datatype* parts = parts_of(type, e);
  if (parts == NULL) return e.types == 0 && watch_find_type(HANDLE(type), &whole) ? whole : unknown;
  for (MPI_Count k = 0; k < e.types; k++) {
    const struct WatchType part = inspect(parts[k]);
    whole.element = k == 0 || whole.element == part.element ? part.element : element_mixed;
    if (part.layout < whole.layout) whole.layout = part.layout;
    if (envelope_of(parts[k]).types > 0) PMPI_Type_free(&parts[k]);
  }
  free(parts);
  return whole;
}

static void committed(MPI_Datatype type, struct WatchCaller caller) {
  if (!watch_is_on() || envelope_of(type).types == 0) return;
  const struct WatchType found = inspect(type);
  add_type(type, found.element, found.layout, caller);
}

/* clang-format off */
WRAP(MPI_Type_commit, (MPI_Datatype* type), (type), watch_other(&ticket, caller, manner_local),
     if (code == MPI_SUCCESS) committed(*type, caller); LEAVE)
WRAP(MPI_Type_free, (MPI_Datatype* type), (type),
     watch_other(&ticket, caller, manner_local); if (type != NULL && watch_is_on()) watch_remove_type(HANDLE(*type)),
     LEAVE)
WRAP(MPI_Finalize, (void), (), watch_finalizing(&ticket, caller), watch_finalized(&ticket))
WRAP(MPI_Abort, (MPI_Comm comm, int errorcode), (comm, errorcode),
     watch_other(&ticket, caller, manner_local); watch_aborting(errorcode), LEAVE)
/* clang-format on */
