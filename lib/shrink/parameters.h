// Shrinks a program that is not a case: its rank count, its placement and its integer parameters.
#pragma once

#include "shrink/shrink.h"

namespace mpirepro {

struct Setting {
  int ranks = 1;
  int ranks_per_node = 0;
  std::vector<std::int64_t> values;

  auto operator<=>(const Setting&) const = default;  // NOLINT(modernize-use-nullptr)
};

struct ParameterInput {
  Setting original;
  std::vector<std::int64_t> lowest;
  /// `failure` is the original's, once there is one.
  std::function<Verdict(const Setting&, const Verdict* failure)> run;
  /// Is told what will probably be run next. The result does not depend on it.
  std::function<void(const std::vector<Setting>&, const Verdict& failure)> foresee = {};
  int attempts = ShrinkInput().attempts;
  std::function<void(const Activity&)> on_phase = {};
  std::function<void(const Setting&, const Verdict&)> on_best = {};
};

struct ShrunkSetting {
  Verdict original;  ///< if this is no failure, the rest is empty
  Setting best;
  Verdict verdict;
  int failures = 0, trials = 0;
  bool stopped = false;  ///< by StopSearch
};

ShrunkSetting shrink_parameters(const ParameterInput& input);

}  // namespace mpirepro
