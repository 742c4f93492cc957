// A failure on long-lived ranks counts only once a fresh launch shows it.
#pragma once

#include "fuzz/testbed.h"
#include "shrink/shrink.h"

namespace mpirepro::fuzz {

/// In small collectives: how long a loop round a flaky case may be.
inline constexpr std::int64_t flaky_work = affordable_work / 4;

struct Confirmed {
  Failing failing;
  bool quick_start = true;  ///< it shows with one; see `Testbed`
  bool is_sure = true;      ///< else it has also passed, or it took a loop
};

/// Launches the suspect with a quick start. With `tries_every_form`, also under the heap probe,
/// without the quick start, and in a loop, for what takes luck or many calls.
std::optional<Confirmed> confirm_alone(Testbed& testbed, const Case& suspect, bool may_probe,
                                       bool tries_every_form);

/// Launches the suspect behind those of the earlier cases that it needs in order to fail. `history`
/// ends with the suspect.
std::optional<Confirmed> confirm_with_history(Testbed& testbed, std::vector<Case> history,
                                              bool quick_start);

/// For a case that an earlier run confirmed. If it does not come back, the verdict is no failure.
Confirmed confirm_again(Testbed& testbed, const Case& c);

}  // namespace mpirepro::fuzz
