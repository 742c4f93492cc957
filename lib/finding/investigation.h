// From a failing case to a finding in a folder: shrink, prove, climb the instruments, write.
#pragma once

#include "finding/budget.h"
#include "finding/finding.h"
#include "telemetry/monitor.h"

namespace mpirepro {

struct Observer {
  std::function<void(const std::string&)> note;    ///< news that is worth a line
  std::function<void(const std::string&)> status;  ///< what is going on now
  Monitor* monitor = nullptr;

  /// `launches_left` is a generous guess.
  void enter(Stage stage, int launches_left) const;
};

Stage stage_of(const Activity& activity);

struct Effort {
  int attempts = ShrinkInput().attempts;  ///< this and the next as in ShrinkInput
  bool may_probe = true;
  std::vector<Installation> others = {};  ///< the MPIs on which the reproducer is run too
  bool sparing = false;                   ///< makes do with fewer launches and instruments
  Trial screen = {};                      ///< as in `find_workaround`
  Budget budget = {};
};

struct Investigation {
  Verdict original;
  std::optional<Finding> finding;  ///< empty if the case did not fail, or no C program would
  std::string json;                ///< the finding's finding.json
};

/// Proves a shrunk failure and writes its finding. If it is interrupted after the proof, it still
/// writes what it has.
Investigation conclude(Runner& runner, const Shrunk& shrunk, const fs::path& folder,
                       const Effort& effort, const Observer& observer,
                       std::vector<Milestone> descent = {});

/// Resumes from the folder's journal, and keeps the best case so far there as case.mpir, also
/// when it throws. Throws std::invalid_argument if the folder belongs to something else,
/// and BudgetSpent if the budget ends before a proof. Where the case has no placement, it is spread
/// over the allocation.
Investigation investigate(Runner& runner, Case c, const fs::path& folder, const Effort& effort,
                          const Observer& observer);

}  // namespace mpirepro
