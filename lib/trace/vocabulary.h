/* The calls, datatypes and operations that a trace can name. C99, for the preload and the reader.
   Traces store positions in these lists, so a change of their order needs a new format. */
#pragma once

/* clang-format off */
/* The collectives and the one-sided calls have their names of the case format. */
#define TRACE_CALLS(X) \
  X(barrier) X(bcast) X(gather) X(gatherv) X(scatter) X(scatterv) X(allgather) X(allgatherv) \
  X(alltoall) X(alltoallv) X(alltoallw) X(reduce) X(allreduce) X(reduce_scatter_block) \
  X(reduce_scatter) X(scan) X(exscan) X(comm_dup) X(comm_split) X(comm_create) X(comm_free) \
  X(win_allocate) X(win_create) X(win_shared) X(win_dynamic) X(win_fence) X(win_free) \
  X(comm_create_group) X(win_lock) X(win_lock_exclusive) X(win_unlock) X(win_start) X(win_sync) \
  X(put) X(get) X(accumulate) X(get_accumulate) X(fetch_and_op) X(compare_and_swap) \
  X(memory_freed) X(group_repeats)

/* The name in the case format, MPI's, and whether every byte of it is data. */
#define TRACE_TYPES(X) \
  X(int, MPI_INT, 1) X(double, MPI_DOUBLE, 1) X(float, MPI_FLOAT, 1) X(long, MPI_LONG, 1) \
  X(short, MPI_SHORT, 1) X(unsigned, MPI_UNSIGNED, 1) X(unsigned_long, MPI_UNSIGNED_LONG, 1) \
  X(unsigned_short, MPI_UNSIGNED_SHORT, 1) X(signed_char, MPI_SIGNED_CHAR, 1) \
  X(unsigned_char, MPI_UNSIGNED_CHAR, 1) X(long_long, MPI_LONG_LONG, 1) \
  X(unsigned_long_long, MPI_UNSIGNED_LONG_LONG, 1) X(int8, MPI_INT8_T, 1) \
  X(int16, MPI_INT16_T, 1) X(int32, MPI_INT32_T, 1) X(int64, MPI_INT64_T, 1) \
  X(uint8, MPI_UINT8_T, 1) X(uint16, MPI_UINT16_T, 1) X(uint32, MPI_UINT32_T, 1) \
  X(uint64, MPI_UINT64_T, 1) X(long_double, MPI_LONG_DOUBLE, 0) X(bool, MPI_C_BOOL, 1) \
  X(byte, MPI_BYTE, 1) X(char, MPI_CHAR, 1) X(aint, MPI_AINT, 1) X(offset, MPI_OFFSET, 1) \
  X(count, MPI_COUNT, 1) X(float_complex, MPI_C_FLOAT_COMPLEX, 1) \
  X(double_complex, MPI_C_DOUBLE_COMPLEX, 1) \
  X(long_double_complex, MPI_C_LONG_DOUBLE_COMPLEX, 0) X(int_int, MPI_2INT, 1) \
  X(double_int, MPI_DOUBLE_INT, 0) X(float_int, MPI_FLOAT_INT, 1) X(long_int, MPI_LONG_INT, 0) \
  X(short_int, MPI_SHORT_INT, 0) X(long_double_int, MPI_LONG_DOUBLE_INT, 0)

#define TRACE_OPS(X) \
  X(sum, MPI_SUM) X(prod, MPI_PROD) X(max, MPI_MAX) X(min, MPI_MIN) X(land, MPI_LAND) \
  X(lor, MPI_LOR) X(lxor, MPI_LXOR) X(band, MPI_BAND) X(bor, MPI_BOR) X(bxor, MPI_BXOR) \
  X(maxloc, MPI_MAXLOC) X(minloc, MPI_MINLOC) X(replace, MPI_REPLACE) X(no_op, MPI_NO_OP)
/* clang-format on */

#define TRACE_CALL_CODE(name) call_##name,
#define TRACE_TYPE_CODE(name, handle, dense) element_##name,
#define TRACE_OP_CODE(name, handle) op_##name,
enum TraceCall { TRACE_CALLS(TRACE_CALL_CODE) call_codes };
enum TraceElement { element_mixed, TRACE_TYPES(TRACE_TYPE_CODE) element_codes };
enum TraceOp { op_user, TRACE_OPS(TRACE_OP_CODE) op_codes };
