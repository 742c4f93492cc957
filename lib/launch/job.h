// What to launch, and how long to wait for it.
#pragma once

#include <functional>

#include "support/process.h"
#include "verdict/judge.h"

namespace mpirepro {

/// What a rank runs follows `command`.
struct Launcher {
  Arguments command;
  Variables env;
  bool is_remote = false;  ///< the ranks are not its descendants, and may be on other nodes
  /// How long a remote one may take to start its first rank. Empty if it queues for its nodes.
  std::optional<double> start_patience = {};
};

struct Job {
  int ranks = 1;
  Arguments command;
  Variables env;  ///< for the ranks only
  std::vector<fs::path> preloads;
  Subject subject = Subject::worker;
  /// A hang is this long without progress on any rank, plus as long as the job took to start.
  double stall_seconds = 10;
  std::optional<double> timeout;
  int ranks_per_node = 0;       ///< 0: on one node
  bool has_company = false;     ///< other jobs run beside it
  bool stays_here = false;      ///< it shares memory with this process
  fs::path marker_folder = {};  ///< where each rank appends its phases to a file of its own
  /// Gets each line that the job prints, and says whether that shows the failure.
  std::function<bool(std::string_view)> on_output = {};
};

}  // namespace mpirepro
