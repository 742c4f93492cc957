// Says which known bug a failure belongs to.
//
// A case that sets off a known bug, and fails as that can, is taken to have met it. Where its call,
// type or operation is new for the bug, that is tested: those particulars are transplanted into the
// bug's own minimal case, which must then fail as the bug does.
#pragma once

#include "fuzz/known_bugs.h"
#include "fuzz/testbed.h"
#include "shrink/shrink.h"

namespace mpirepro::fuzz {

class Attribution {
 public:
  /// A bug, and the step that set it off.
  struct Sighting {
    KnownBug* bug;
    Profile profile;
  };

  Attribution(Testbed& testbed, const Grammar& grammar, KnownBugs& known_bugs)
      : testbed_(testbed), grammar_(grammar), known_bugs_(known_bugs) {}

  /// The known bug behind the failure, if any. A call or type that is new for the bug is added to
  /// its finding.
  std::optional<Sighting> explain(const Failing& suspect);
  /// Puts a flaky failure down to a flaky bug that its case sets off. A race can show in any way,
  /// so the bug gains this symptom.
  std::optional<Sighting> explain_by_race(const Failing& flaky);
  /// A bug that the case sets off, and that can harm a later case on the same ranks.
  std::optional<Sighting> harm_in(const Case& c);
  /// The same, of the latest of these cases that has one.
  std::optional<Sighting> left_by_earlier_case(const std::vector<std::string>& history);
  /// Whether `special` would have counted as a sighting of `general`, had that been found first.
  bool is_special_case(const KnownBug& special, const KnownBug& general);

 private:
  bool fails_like(const KnownBug& known, const Case& c);
  bool shows_the_same(KnownBug& known, const Case& seen, const Profile& profile);

  Testbed& testbed_;
  const Grammar& grammar_;
  KnownBugs& known_bugs_;
};

}  // namespace mpirepro::fuzz
