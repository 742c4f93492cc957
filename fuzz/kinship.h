// Whether two findings with different triggers or symptoms have one cause.
//
// They do if they go wrong in the same frames of the library, or in one helper's lines for two
// types or operations, with the same callers and one trigger including the other. Without stacks,
// they must need the same circumstances. In one call that is enough, whatever the symptoms: a
// message of the wrong length is an error here and wrong data there. In two calls the symptoms must
// agree too, and either one setting must cure both, or the circumstances must be too particular to
// meet twice by chance. One of the two findings then moves into the other, so a wrong guess keeps
// its program and its report, though it gets no survey there.
#pragma once

#include "fuzz/known_bugs.h"

namespace mpirepro::fuzz {

/// Both bugs must have findings.
bool have_one_cause(const KnownBug& a, const KnownBug& b);

/// Whether it is sure already that the bug, once proven, will have one cause with some finding.
bool will_join_a_finding(const KnownBug& unproven, const KnownBugs& known_bugs);

}  // namespace mpirepro::fuzz
