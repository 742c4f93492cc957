// Prints a plan as a standalone C99 program that needs only mpi.h and libc.
#pragma once

#include <string>
#include <vector>

#include "model/plan.h"

namespace mpirepro {

struct EmitOptions {
  /// Every buffer from malloc, where tools can watch it. Otherwise small ones are arrays.
  bool heap_buffers = true;
  /// The operation whose return code is checked. MPI's default handler aborts on most errors.
  std::string checked_call;
  /// The lines of the opening comment. Any text is safe.
  std::vector<std::string> comment;
};

/// The program's exit status when it is started on another number of ranks.
inline constexpr int wrong_size_status = 77;

std::string emit_c(const plan::Plan& plan, const EmitOptions& options);

}  // namespace mpirepro
