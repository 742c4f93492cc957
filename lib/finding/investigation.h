// From a failing case to a finding in a folder: shrink, prove, climb the instruments, write.
#pragma once

#include "finding/finding.h"

namespace mpirepro {

struct Observer {
  std::function<void(const std::string&)> note;    ///< news that is worth a line
  std::function<void(const std::string&)> status;  ///< what is going on now
};

/// As in ShrinkInput.
struct Effort {
  int attempts = ShrinkInput().attempts;
  bool may_probe = true;
};

struct Investigation {
  Verdict original;
  std::optional<Finding> finding;  ///< empty if the case did not fail, or no C program would
  std::string json;                ///< the finding's finding.json
};

/// Resumes from the folder's journal, and keeps the best case so far there as case.mpir, also
/// when it throws. Throws std::invalid_argument if the folder belongs to something else.
Investigation investigate(Runner& runner, const Case& c, const fs::path& folder,
                          const Effort& effort, const Observer& observer);

}  // namespace mpirepro
