// Replays a recorded case, to learn whether the failure of the watched run came along.
#pragma once

#include "exec/executor.h"
#include "record/recording.h"

namespace mpirepro {

struct Replay {
  enum class Result : std::uint8_t {
    came_along,  ///< the case shows the failure of the run
    /// The case fails, and that can be neither taken for the run's failure nor told from it. Either
    /// the program only ended itself, or both show damage to memory, in different calls.
    lead,
    other_failure,  ///< the case fails in a way that the run did not
    passed,
    inconclusive,
  };
  RecordedRun recorded;
  Result result = Result::inconclusive;
  Estimate estimate = {};

  [[nodiscard]] const Verdict& verdict() const { return estimate.verdict(); }
  [[nodiscard]] bool came_along() const { return result == Result::came_along; }
};

/// "came-along", "lead", "other-failure", "passed" or "inconclusive".
std::string_view name_of(Replay::Result result);

/// Whether a launch, of a case or of the program, shows the failure of the diagnosed run.
bool shows_failure_of(const Diagnosis& diagnosis, const Verdict& verdict);

/// Launches the case until it fails, or has been launched `trials` times in all. If the run's
/// failure shows only without the oracle or the canaries, the case loses those.
void replay(Executor& executor, const Diagnosis& diagnosis, int trials,
            const Conditions& conditions, Replay& replayed);

/// What the replay says of the run's first anomaly, where its failure is blamed as `blame` says.
ReplayNote note_on(const Diagnosis& diagnosis, const Replay& replayed, const Blame& blame);

/// For `watch --record`: replays the whole run, and lets the diagnosis take in the result.
Replay replay_whole(Executor& executor, RecordedRun recorded, Diagnosis& diagnosis);

}  // namespace mpirepro
