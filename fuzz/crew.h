// A fuzzing run: its folder, and its jobs, each a process with a libFuzzer of its own.
#pragma once

#include "fuzz/campaign.h"

namespace mpirepro::fuzz {

struct Result {
  Statistics total;
  double seconds = 0;
  double rate = 0;    ///< cases a second between failures, over all jobs
  std::string doing;  ///< what a job is busy with, other than running cases
  bool interrupted = false;
};

struct Watcher {
  std::function<void(const std::string&)> note;
  std::function<void(const Result&)> progress;
};

/// Runs until the time is up, or until it is interrupted. Throws std::invalid_argument if the
/// folder belongs to something else, and std::runtime_error if cases cannot be run.
Result run_crew(Runner& runner, const Plan& plan, int jobs, double seconds, const Watcher& watcher);

}  // namespace mpirepro::fuzz
