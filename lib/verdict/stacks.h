// Reads the stacks that ASan and valgrind print, and that the worker records at a fault.
#pragma once

#include "failure/failure.h"

namespace mpirepro {

/// The functions of the report's first stack, for `Failure::frames`.
std::vector<std::string> frames_in(std::string_view report);

/// The report with each stack ended at its outermost MPI call, if it has one.
std::string without_callers_of_mpi(std::string_view report);

/// Fills in the failure's `library_stack` and `location` from the report's first stack, if that
/// leads through an MPI call.
void locate(Failure& failure, std::string_view report);

}  // namespace mpirepro
