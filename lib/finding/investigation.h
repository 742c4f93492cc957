// From a failing case to a finding: shrink, prove, climb the instruments, survey, write.
#pragma once

#include "exec/runner.h"
#include "finding/budget.h"
#include "finding/finding.h"
#include "telemetry/monitor.h"

namespace mpirepro {

struct Observer {
  std::function<void(const std::string&)> note;    ///< news that is worth a line
  std::function<void(const std::string&)> status;  ///< what is going on now
  Monitor* monitor = nullptr;

  /// `launches_left` is a generous guess, for the estimate of the time left.
  void enter(Stage stage, int launches_left) const;
};

Stage stage_of(const Activity& activity);

struct Effort {
  int attempts = usual_attempts;  ///< this and the next as in ShrinkInput
  bool may_probe = true;
  std::vector<OtherMpi> others = {};  ///< on which the reproducer is run too
  bool sparing = false;               ///< makes do with fewer launches and instruments
  Executor* screen = nullptr;         ///< as in `find_workaround`
  Budget budget = {};
  /// The caller has seen the input fail so, with the code as it is now. The input then needs no
  /// first launch, no other failure of it is followed, and no journal is doubted.
  std::optional<Verdict> known_failure = {};
  /// Names the known bug that a proven case shows. It has no say in the search.
  std::function<std::optional<KnownAs>(const Failing&, Executor&)> label = {};
};

struct Investigation {
  Verdict original;
  std::optional<Finding> finding;  ///< empty if the case did not fail, or no C program would
  std::string json;                ///< the finding's finding.json
};

/// A finding with its proof and nothing more. Empty if no C program shows the failure.
std::optional<Finding> proven(Executor& executor, const Shrunk& shrunk, const Effort& effort);

/// Adds what the instruments say, the settings that it needs, what other MPIs do, and a workaround.
/// If this throws, the finding is true to that point.
void survey(Executor& executor, Finding& finding, const Effort& effort, const Observer& observer);

/// Proves a shrunk failure, surveys it and writes its finding. If it is interrupted after the
/// proof, it still writes what it has.
Investigation conclude(Executor& executor, const Shrunk& shrunk, const FileWriter& write,
                       const Effort& effort, const Observer& observer,
                       std::vector<Milestone> descent = {});

/// Resumes from the folder's journal, and keeps the best case so far there as case.mpir, also
/// when it throws. Throws std::invalid_argument if the folder belongs to something else,
/// and BudgetSpent if the budget ends before a proof. The case is placed as by `Runner::placed`.
Investigation investigate(Runner& runner, Case c, const fs::path& folder, const Effort& effort,
                          const Observer& observer);

}  // namespace mpirepro
