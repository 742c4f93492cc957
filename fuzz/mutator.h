// Makes valid cases out of others. Every result has gone through `repair`.
#pragma once

#include "fuzz/dice.h"
#include "fuzz/grammar.h"

namespace mpirepro::fuzz {

/// Any case, as a valid one of this grammar on so many ranks, with no misuse. It may be empty.
Case conform(Case c, int ranks, const Grammar& grammar);

/// Both take conforming cases. The result is never empty, and is cheap to run on average.
Case mutate(const Case& parent, const Grammar& grammar, Dice& dice);
Case cross(const Case& mother, const Case& father, const Grammar& grammar, Dice& dice);

}  // namespace mpirepro::fuzz
