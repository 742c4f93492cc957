// Proves a shrunk failure: only a C program that fails in fresh launches makes a finding.
//
// The program's heap is not the worker's, so damage that the worker showed may stay silent there.
// The proof therefore tries a row of programs for the minimal case, plainest first: with more
// checks, then with sharper instruments. If none fails often enough, it goes back to an earlier,
// larger case. A tool may find fault with any program on this MPI, so a failure under a tool that
// the case did not ask for counts only if an empty program passes under it.
#pragma once

#include "shrink/shrink.h"

namespace mpirepro {

struct Proof {
  Failing source;           ///< the case that it was emitted from, with the worker's verdict
  Program program;          ///< without its opening comment, which needs the rest of the finding
  Estimate estimate;        ///< of the program; it has failed at least twice
  Wanted wanted = {};       ///< the source's failure, less the other bugs that the shrinker met
  bool is_minimal = false;  ///< the source is the end of a finished shrink
};

/// Empty if no C program shows the failure. With `sparing` it makes do with fewer launches.
std::optional<Proof> prove(Executor& executor, const Shrunk& shrunk, bool sparing);

/// The same launch, of a program that makes no call between MPI_Init and MPI_Finalize.
Program emptied(Program program);

/// The seconds after which the case's C program counts as hung. See `Program::yields`.
double time_limit(const Case& c, const Setup& setup, bool yields);

}  // namespace mpirepro
