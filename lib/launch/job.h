// What to launch, and how long to wait for it.
#pragma once

#include "support/process.h"

namespace mpirepro {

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

}  // namespace mpirepro
