// The result of `check` (result.h) for a terminal, and for a CI server.
#pragma once

#include "document/document.h"

namespace mpirepro::check {

std::string as_table(const Document& result);
/// A suite for each MPI, and a test for each bug.
std::string as_junit(const Document& result);

}  // namespace mpirepro::check
