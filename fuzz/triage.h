// From a failure on long-lived ranks to a finding, or to one more sighting of a known bug.
#pragma once

#include "finding/investigation.h"
#include "fuzz/hunches.h"
#include "fuzz/ledger.h"
#include "runner/sessions.h"

namespace mpirepro::fuzz {

/// The parts of a campaign's folder.
struct Folders {
  fs::path root;
  fs::path corpus = root / "corpus";
  fs::path findings = root / "findings";
  fs::path pending = root / "pending";    ///< confirmed failures that are not yet shrunk
  fs::path unproven = root / "unproven";  ///< those that no C program shows
};

class Triage {
 public:
  Triage(Runner& runner, Sessions& sessions, const Grammar& grammar, const Folders& folders,
         Effort effort, Observer observer);

  /// The failure must be that of the sessions' last case.
  void take(const Failing& suspect);
  /// Takes what an earlier run left in `pending` into the backlog.
  void resume();
  /// Whether the backlog of postponed failures has had less than its share of the time.
  [[nodiscard]] bool is_behind() const;
  /// Works off the backlog's first.
  void catch_up();
  [[nodiscard]] bool steers_from(const std::vector<Profile>& profiles) const;

  Ledger ledger;
  Hunches hunches;
  /// Failures that no fresh launch showed, and those of an algorithm that does not take the call.
  int dismissed = 0;

 private:
  struct Waiting {
    Case c;
    fs::path file;
  };
  [[nodiscard]] fs::path save_pending(const Case& c) const;
  bool postpone(const Failing& suspect, double loss);
  Known* explain(const Failing& suspect);
  bool shows_the_same(Known& known, const Failing& seen, const Profile& profile);
  Known* dismiss_refusal(const Failing& suspect);
  Known* left_by_earlier_case(const std::vector<Case>& history);
  Known* examine(const Failing& suspect);
  Known* resolve(const Failing& confirmed);
  enum class Way : std::uint8_t { on_long_lived_ranks, afresh, afresh_in_a_loop };
  Shrunk minimise(const Failing& confirmed, Way way);
  void absorb_special_cases(Known& general);
  Known* record(const Shrunk& shrunk, bool trusts_sessions);

  Runner& runner_;
  Sessions& sessions_;
  const Grammar& grammar_;
  const Folders& folders_;
  Effort effort_;
  Observer observer_;
  Stopwatch clock_, shrinking_;
  std::multimap<int, Waiting> backlog_;  ///< the most urgent first
  double head_start_ = 10;  ///< seconds that the search gets before the backlog gets any
  double seconds_on_backlog_ = 0;
  std::map<std::string, unsigned> elusive_;  ///< by signature: how often it was not confirmed alone
};

}  // namespace mpirepro::fuzz
