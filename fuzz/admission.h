// Makes any case one that the fuzzer may run: legal, portable, within the grammar, and tidy.
#pragma once

#include "case/analysis.h"
#include "fuzz/dice.h"
#include "fuzz/grammar.h"

namespace mpirepro::fuzz {

/// Turns any case into a valid one of this grammar on so many ranks, with no misuse. The result may
/// have no steps.
Case conform(Case c, int ranks, const Grammar& grammar);

/// Whether the library has all that the valid case uses, and its settings leave it legal.
bool is_in_grammar(const Case& c, const Grammar& grammar);

/// Repairs and tidies a candidate. Empty if it is then empty, too long or too costly.
std::optional<Case> tidied(Case c, const Grammar& grammar);
/// The same, but the costlier a case the less often it is accepted, so that each order of message
/// size gets about the same time.
std::optional<Case> admit(Case c, const Grammar& grammar, Dice& dice);

/// Numbers the declarations and requests in order, after the prefix: c1, t1, w1, r1.
void rename(Case& c, const std::string& prefix);

/// The fuzzer's own cases are valid by construction, so one that is not is our fault and no bad
/// input. Throws std::logic_error for it.
Analysis analyse_own(const Case& c);

}  // namespace mpirepro::fuzz
