// Says which known bug a failure belongs to.
#pragma once

#include "fuzz/ledger.h"
#include "runner/runner.h"
#include "shrink/shrink.h"

namespace mpirepro::fuzz {

class Attribution {
 public:
  Attribution(Runner& runner, const Grammar& grammar, Ledger& ledger)
      : runner_(runner), grammar_(grammar), ledger_(ledger) {}

  /// The bug that the case sets off, if any. A new call or type that shows it is listed in it.
  Known* explain(const Failing& suspect);
  /// A bug that one of these cases sets off, and that can harm a later one.
  Known* left_by_earlier_case(const std::vector<Case>& history);
  /// Moves into `general` the findings that would have counted as sightings of it, had it been
  /// found first. Returns their names.
  std::vector<std::string> absorb_special_cases(Known& general);

 private:
  bool shows_the_same(Known& known, const Failing& seen, const Profile& profile);

  Runner& runner_;
  const Grammar& grammar_;
  Ledger& ledger_;
};

}  // namespace mpirepro::fuzz
