// A fuzzing run: a pool of processes, each with a libFuzzer of its own, that share one folder.
#pragma once

#include "fuzz/plan.h"
#include "fuzz/statistics.h"

namespace mpirepro::fuzz {

struct Result {
  Statistics total;
  double seconds = 0;
  double rate = 0;    ///< cases a second between failures, over all jobs
  std::string doing;  ///< what a job is busy with, other than running cases
  bool interrupted = false;
  /// What the folder holds, from earlier runs too. Only at the end are the last two filled in,
  /// and those findings put first that fail with default settings.
  std::vector<fs::path> findings = {}, pending = {}, unproven = {};
  Document overview = {};  ///< `overview_of` the folder, at the end
  bool has_page = false;   ///< the folder's overview.html is of this run

  [[nodiscard]] bool has_run() const { return !interrupted && total.executions > 0; }
  [[nodiscard]] Outcome outcome() const;
};

struct Watcher {
  std::function<void(const std::string&)> note;
  std::function<void(const Result&)> progress;
};

/// Inside an allocation but on none of its nodes, this process first starts itself again as a step.
/// Runs until the time is up, or until it is interrupted. Throws std::invalid_argument if the
/// folder belongs to something else, and std::runtime_error if cases cannot be run.
Result run_pool(Runner& runner, Plan plan, const Watcher& watcher);

}  // namespace mpirepro::fuzz
