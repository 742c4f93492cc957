// Looks for the shortest recording of a run that shows its failure.
//
// The recorder offers ever longer cases that end at the failure, the "rungs" of a ladder: first the
// failing call alone, and last the whole run. Most failures need only their own call, so each rung
// gets one launch, and the climb ends at the first that shows the same failure. A rung that fails
// in another way has met another bug, which says nothing of this one, and so the climb goes on. The
// last rung gets several launches, since a failure may be rare.
#pragma once

#include "finding/investigation.h"
#include "pursuit/replay.h"

namespace mpirepro {

/// How many launches the shrink after a replay usually takes, for the estimate of the time left.
inline constexpr int launches_after_replay = 150;

/// What a Recorder offers, with the launch's settings and instruments in each case.
struct Ladder {
  std::string obstacle;           ///< why there is no rung at all
  std::string caveat_on_failure;  ///< why no rung can hold the failing call
  std::function<std::optional<RecordedRun>()> next_rung;
};

struct Climb {
  int ranks = 0;  ///< of the watched run
  std::string obstacle = {}, caveat_on_failure = {};
  std::vector<Replay> replays = {};  ///< one for each rung that was tried, in order

  /// The rung that is worth shrinking: the one with the run's failure, or else the first lead. Null
  /// if there is neither.
  [[nodiscard]] const Replay* chosen() const;
};

/// Adds to `so_far` as it goes, so that what was learnt survives an exception.
void climb(Executor& executor, const Ladder& ladder, const Diagnosis& diagnosis,
           const Observer& observer, Climb& so_far);

/// "the last 256 steps (8 ranks, 14 steps): passes 4 launches"
std::string describe(const Replay& replayed);

}  // namespace mpirepro
