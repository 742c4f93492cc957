// From a failure on long-lived ranks to a finding, or to one more sighting of a known bug.
#pragma once

#include "finding/investigation.h"
#include "fuzz/attribution.h"
#include "fuzz/backlog.h"
#include "fuzz/hunches.h"
#include "fuzz/minimiser.h"

namespace mpirepro::fuzz {

/// The parts of a campaign's folder.
struct Folders {
  fs::path root;
  fs::path corpus = root / "corpus";
  fs::path findings = root / "findings";
  fs::path pending = root / "pending";  ///< confirmed failures that are not yet shrunk
  fs::path unproven =
      root / "unproven";  ///< those that no C program shows, or that did not come back
};

class Triage {
 public:
  Triage(Runner& runner, Sessions& sessions, const Grammar& grammar, const Folders& folders,
         Effort effort, Observer observer);

  /// The failure must be that of the sessions' last case.
  void take(const Failing& suspect);
  /// Works off the backlog's first.
  void catch_up();
  [[nodiscard]] bool steers_from(const std::vector<Profile>& profiles) const;

  Ledger ledger;
  Backlog backlog;
  Hunches hunches;
  /// Failures that no fresh launch showed, and those of an algorithm that does not take the call.
  int dismissed = 0;

 private:
  bool postpone(const Failing& suspect, double loss);
  Known* dismiss_refusal(const Failing& suspect);
  Known* examine(const Failing& suspect);
  Known* resolve(const Failing& confirmed);
  Known* record(const Reduced& reduced);
  Known* prove(const Reduced& reduced, const Tags& trigger, const Particulars& particulars);

  Attribution attribution_;
  Runner& runner_;
  Sessions& sessions_;
  const Grammar& grammar_;
  const Folders& folders_;
  Effort effort_;
  Observer observer_;
  std::map<std::string, unsigned> elusive_;  ///< by signature: how often it was not confirmed alone
};

}  // namespace mpirepro::fuzz
