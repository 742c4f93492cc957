// The decisions of `watch --shrink`: from the diagnosis of a failing program to a finding.
//
// The cheap way is tried first: climb the ladder of the run's recordings (ladder.h), and shrink the
// rung that shows the failure. That needs no second launch of the program. If no rung does, the
// program itself is shrunk to its fewest ranks. A run on few ranks is shorter and more regular, so
// it is watched and recorded again there, and a second ladder is climbed. If that gives no C
// program either, the shrunk command is the finding, and the pursuit says why.
#pragma once

#include "finding/command.h"
#include "pursuit/ladder.h"

namespace mpirepro {

/// All that launches the program or touches a file. The tests have a fake one.
class Means {
 public:
  virtual ~Means() = default;

  /// For the replays.
  virtual Executor& executor() = 0;
  /// The ladder of the run that was watched last.
  virtual Ladder record(const Diagnosis& diagnosis) = 0;
  /// Writes the case down for the user.
  virtual void keep_case(const RecordedRun& recorded) = 0;
  /// Writes the finding, if a C program shows the failure.
  virtual std::optional<Finding> shrink_case(const Replay& replayed) = 0;
  virtual CommandInvestigation shrink_command(const Diagnosis& diagnosis) = 0;
  virtual Diagnosis watch_again(const Scale& scale) = 0;
  /// Makes the shrunk command the finding.
  virtual void keep_command(const std::string& why_no_c) = 0;
};

/// How far a pursuit has got.
struct Pursuit {
  enum class End : std::uint8_t {
    nothing_to_follow,  ///< the run was clean, or inconclusive
    program_blamed,
    reproducer,
    command,  ///< the finding is the shrunk command
    stopped,  ///< before any of those
  };
  End end = End::stopped;
  std::vector<Climb> climbs = {};   ///< of the first run, and then of that on the fewest ranks
  std::optional<Replay> kept = {};  ///< the rung that was written down last
  std::optional<Finding> finding = {};
  std::optional<CommandInvestigation> command = {};
  std::string why_no_c = {};  ///< sentences, where it ends in a command
  Arguments next_steps = {};  ///< sentences on what the user could try then

  [[nodiscard]] bool came_along() const { return kept && kept->came_along(); }
};

/// Fills in `pursuit` as it goes, so that what was learnt survives an exception. The diagnosis
/// takes in what the replays have shown. Throws Interrupted and BudgetSpent.
void pursue(Means& means, Diagnosis& diagnosis, const Observer& observer, Pursuit& pursuit);

}  // namespace mpirepro
