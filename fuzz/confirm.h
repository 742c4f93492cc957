// A failure on long-lived ranks counts only once a fresh launch shows it.
#pragma once

#include "runner/sessions.h"
#include "shrink/shrink.h"

namespace mpirepro::fuzz {

/// The case itself; else under the heap probe; else in a loop, for what takes luck or many calls.
std::optional<Failing> confirm_alone(Runner& runner, const Failing& suspect, bool may_probe);

/// With those of the earlier cases in front that it needs. `history` ends with the suspect.
std::optional<Failing> confirm_with_history(Runner& runner, Sessions& sessions,
                                            std::vector<Case> history);

}  // namespace mpirepro::fuzz
