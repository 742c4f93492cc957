// Turns a case into a plan.
#pragma once

#include "case/case.h"
#include "model/plan.h"

namespace mpirepro {

/// Which checks a plan makes.
struct Checks {
  bool results = true;
  bool untouched = true;  ///< send buffers, gaps in datatypes, and a window's other cells
  bool pad_before = true;
  bool pad_after = true;
  int only_step = -1;  ///< when not negative, no other step is checked
};

/// Canary padding would hide the redzones of ASan and valgrind, and keep an overrun from a guard
/// page, so those instruments take its place.
Checks checks_for(const Instruments& instruments);

/// Throws CaseError unless the case is valid.
plan::Plan lower(const Case& c, const Checks& checks);

}  // namespace mpirepro
