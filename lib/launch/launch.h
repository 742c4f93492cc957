// Starts a job, watches its ranks' records, ends it, and gathers what it left.
#pragma once

#include "support/process.h"
#include "verdict/judge.h"

namespace mpirepro {

/// How jobs are started: `command`, then "-n RANKS", then what a rank runs.
struct Launcher {
  Arguments command;
  Variables env;
};

struct Job {
  int ranks = 1;
  Arguments command;
  Variables env;  ///< for the ranks only
  std::vector<fs::path> preloads;
  bool marked = true;  ///< see Evidence
  /// A hang is this long without progress on any rank, plus as long as the job took to start.
  double stall_seconds = 10;
  std::optional<double> timeout;
};

/// `folder` must be empty but for the job's inputs; the caller removes it. Throws Interrupted.
Evidence launch(const Launcher& launcher, const Job& job, const fs::path& folder);

/// The name under which the ranks load a preload: LD_PRELOAD cannot hold a space or a colon.
fs::path loadable_name(const fs::path& preload, const fs::path& folder);

}  // namespace mpirepro
