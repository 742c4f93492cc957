// Finds the call in which a watched run ended badly, and what a replay would make of that.
// Internal to this room.
#pragma once

#include "diagnose/examination.h"

namespace mpirepro {

/// The call of the failure's name that the rank was in, or else any. Null if it was outside MPI.
const trace::OpenCall* open_call_of(const trace::Run& run, const Verdict& verdict);

/// For the hang, the crash or the error of this verdict.
Cause cause_of_ending(Examination& exam, const Verdict& verdict);

}  // namespace mpirepro
