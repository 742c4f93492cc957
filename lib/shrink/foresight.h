// Tells which trials a search will probably ask for next, so that they can run side by side. The
// search depends on nothing but its verdicts, so a second one is run ahead of it on guesses.
// Internal to this room.
#pragma once

#include "shrink/shrink.h"

namespace mpirepro {

/// Runs `search` on the input, and keeps its `foresee` informed.
Shrunk with_foresight(const ShrinkInput& input, Shrunk (*search)(const ShrinkInput&));

}  // namespace mpirepro
