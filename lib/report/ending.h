// How a watched run ended: who waits where, who failed, and what was left alive. Internal.
#pragma once

#include "report/naming.h"
#include "report/watched.h"

namespace mpirepro {

/// `last_times` are by rank, on the heatmap.
void examine_ending(const trace::Run& run, const std::optional<Ending>& ending,
                    const std::vector<std::int64_t>& last_times, Naming& naming, Diagnosis& result);

/// Also finds why a run without anomalies may not be called clean.
void describe_coverage(const trace::Run& run, const std::optional<Ending>& ending,
                       Diagnosis& result);

}  // namespace mpirepro
