// What the user has asked of a fuzzing run.
#pragma once

#include "finding/investigation.h"
#include "fuzz/folder.h"
#include "fuzz/profile.h"

namespace mpirepro::fuzz {

struct Plan {
  Folders folders;
  std::vector<int> sizes;  ///< the rank counts, which take turns
  std::vector<const Operation*> transfers;
  Case base;  ///< has the user's settings and instruments
  Effort effort;
  double seconds = 600;
  bool coverage = true;
  std::uint32_t seed = 1;  ///< of all random choices; job k adds k to it
  int job = 0, jobs = 1;
};

}  // namespace mpirepro::fuzz
