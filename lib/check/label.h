// Says which bug of the catalogue a finding is.
//
// A symptom says little, so the two minimal cases must also have the same tags (fuzz/profile.h),
// and this library must have the catalogue's bug: its version is listed, or the reproducer fails
// here.
#pragma once

#include "check/catalogue.h"
#include "finding/finding.h"

namespace mpirepro::check {

/// Launches a reproducer only for a case that resembles it, on a version that is not listed.
std::optional<KnownAs> label_of(const Failing& minimal, const std::vector<Entry>& entries,
                                Executor& executor);

}  // namespace mpirepro::check
