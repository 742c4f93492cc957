// The one order that says which of two cases is simpler.
#pragma once

#include "case/case.h"

namespace mpirepro {

/// A strict total order: by ranks, nodes, statements, `unsafe` steps, unportably locked windows,
/// environment, the intricacy of the parameters, the size of their numbers, and last by text. No
/// chain of ever simpler cases is endless, so a shrink always ends.
bool simpler(const Case& a, const Case& b);

/// Statements, with loops not unrolled.
int step_count(const Case& c);

}  // namespace mpirepro
