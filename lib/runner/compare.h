// Whether a failure depends on the diagnostic steps: a case against its control.
#pragma once

#include <functional>

#include "verdict/verdict.h"

namespace mpirepro {

struct Comparison {
  struct Arm {
    Verdict verdict;  ///< the first failure, if there was one
    int failures = 0;
    int trials = 0;
  };
  Arm full, control;
  /// clean, volume-dependent, independent, control-only or inconclusive
  std::string_view verdict;
  std::string_view advice;
};

/// Launches each arm `repeat` times, or until it fails. When only one arm fails, luck could be the
/// reason, so both are launched again: the more often, the flakier that failure proves.
Comparison compare_with_control(const std::function<Verdict(bool control)>& launch, int repeat);

}  // namespace mpirepro
