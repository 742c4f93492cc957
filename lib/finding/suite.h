// The regression suite: kept findings as plain CMake and CTest, which need no mpirepro.
#pragma once

#include "failure/failure.h"
#include "finding/suite_scripts.h"
#include "support/files.h"

namespace mpirepro {

struct Kept {
  fs::path folder;
  std::string affected;  ///< the MPI version on which it is a known failure
  std::string failure;   ///< the signature of the way in which it fails there
  ScriptChanges scripts;
  /// The suite's older tests whose report.md does not say how they fail.
  std::vector<fs::path> without_failure;
};

/// Adds the finding as the test `name`, or under a name made from its signature. If the suite has
/// the same program already, that test gains the finding's MPI version. An older suite is brought
/// up to date.
Kept keep_finding(const fs::path& finding, const fs::path& suite, std::string name);

/// From a kept test's affected.txt.
std::vector<std::string> affected_versions(const fs::path& test);
/// From its known-failure.txt, which has only the kind, the call and the title of each. Throws
/// std::invalid_argument for a line that is none.
std::vector<Failure> known_failures(const fs::path& test);

}  // namespace mpirepro
