/* What a library that was built with clang's -fsanitize-coverage=trace-pc-guard,trace-cmp calls.
   The loader binds these before main, so they are in the executable and not in the worker library.
 */
#include <stdint.h>

#include "binding.h"

#define PROBE __attribute__((no_sanitize_address)) void

struct mpirepro_probe_hooks mpirepro_probes;

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

/* A guard holds its edge's number, or 0 once that has been reported. Libraries may load in any
   order, so each one's numbers start from a hash of how many edges it has. */
PROBE __sanitizer_cov_trace_pc_guard_init(uint32_t* first, const uint32_t* end) {
  const uint32_t count = (uint32_t)(end - first);
  if (count == 0 || *first != 0) return;
  for (uint32_t k = 0; k < count; k++) first[k] = (count * 2654435761U >> 1) + k + 1;
  mpirepro_probes.edge_count += count;
}

PROBE __sanitizer_cov_trace_pc_guard(uint32_t* guard) {
  if (*guard == 0 || mpirepro_probes.on_edge == 0) return;
  mpirepro_probes.on_edge(*guard);
  *guard = 0;
}

static inline PROBE compare(uint64_t other, uint64_t value, int is_constant, const void* site) {
  const uint64_t* const watched = mpirepro_probes.watched;
  if (watched == 0) return;
  for (int k = 0; k < mpirepro_watched_values; k++) {
    if (value == watched[k]) {
      mpirepro_probes.on_comparison(k, other, is_constant, (uintptr_t)site);
      return;
    }
  }
}

#define COMPARISONS(bytes, type)                                        \
  PROBE __sanitizer_cov_trace_const_cmp##bytes(type constant, type b) { \
    compare(constant, b, 1, __builtin_return_address(0));               \
  }                                                                     \
  PROBE __sanitizer_cov_trace_cmp##bytes(type a, type b) {              \
    compare(a, b, 0, __builtin_return_address(0));                      \
    compare(b, a, 0, __builtin_return_address(0));                      \
  }
COMPARISONS(2, uint16_t)
COMPARISONS(4, uint32_t)
COMPARISONS(8, uint64_t)

/* `cases` holds their number, their width, and then the constants. */
PROBE __sanitizer_cov_trace_switch(uint64_t value, const uint64_t* cases) {
  if (mpirepro_probes.watched == 0) return;
  for (uint64_t k = 0; k < cases[0]; k++)
    compare(cases[2 + k], value, 1, __builtin_return_address(0));
}

/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
