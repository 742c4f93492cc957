#include "runner/compare.h"

namespace mpirepro {

Comparison compare_with_control(const std::function<Verdict(bool control)>& launch, int repeat) {
  constexpr int trials_if_sure = 3;
  constexpr int trials_if_flaky = 12;
  Comparison result;
  bool unclear = false;
  const auto sample = [&](Comparison::Arm& arm, int trials, bool until_failure) {
    while (!unclear && arm.trials < trials && !(until_failure && arm.failures > 0)) {
      const Verdict verdict = launch(&arm == &result.control);
      unclear = verdict.outcome == Outcome::inconclusive;
      if (arm.failures == 0 || unclear) arm.verdict = verdict;
      arm.failures += verdict.failed() ? 1 : 0;
      arm.trials += unclear ? 0 : 1;
    }
  };
  sample(result.full, repeat, true);
  sample(result.control, repeat, true);
  if ((result.full.failures > 0) != (result.control.failures > 0)) {
    auto& failing = result.full.failures > 0 ? result.full : result.control;
    auto& passing = result.full.failures > 0 ? result.control : result.full;
    sample(passing, trials_if_sure, true);
    if (passing.failures == 0) sample(failing, trials_if_sure, false);
    if (failing.failures < failing.trials) sample(passing, trials_if_flaky, true);
  }

  const bool full = result.full.failures > 0;
  const bool control = result.control.failures > 0;
  if (unclear) {
    result.verdict = "inconclusive";
    result.advice =
        "A launch could not be judged. Mend its cause, above, and compare again; mpirepro doctor "
        "may help.";
  } else if (full && control) {
    result.verdict = "independent";
    result.advice =
        "The control fails too, so the diagnostics are not the cause. Look at the windows and the "
        "teardown: shrink the case with --control.";
  } else if (full) {
    result.verdict = "volume-dependent";
    result.advice =
        "The control survives, so the failure tracks the volume of the diagnostics. Shrink the "
        "case as it is.";
  } else if (control) {
    result.verdict = "control-only";
    result.advice =
        "Only the control fails: the diagnostics hide the failure, by their timing or their "
        "allocations. Shrink the case with --control.";
  } else {
    result.verdict = "clean";
    result.advice =
        "Neither fails. If you expected a failure, try --repeat, --heap-probe, more ranks or more "
        "iterations.";
  }
  return result;
}

}  // namespace mpirepro
